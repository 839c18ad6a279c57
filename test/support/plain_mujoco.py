"""Replays a hung robot's log on an exported MJCF, with nothing but MuJoCo and NumPy."""

import mujoco
import numpy as np

from ferris_bridge.identify.tracks import find_tracks


def plain_rmse_rad(path, log, down=(0, 0, -1)):
    """Open loop. A file with servos gets the targets, and one with motors a PD law's torques."""
    spec = mujoco.MjSpec.from_file(str(path))
    spec.delete(spec.key("stand"))
    spec.delete(spec.joints[0])
    spec.option.gravity = 9.81 * np.array(down)
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    model = spec.compile()
    delay_s = model.numeric("action_delay_ms").data[0] * 1e-3
    kp_scale, kd_scale = (model.numeric(key).data for key in ("kp_scale", "kd_scale"))
    servos = model.actuator_biasprm.any()
    strength = model.numeric("motor_strength").data
    errors = []
    for track in find_tracks(log):
        data = mujoco.MjData(model)
        times = np.arange(track.begin, track.end, model.opt.timestep)
        recorded = track.measured("position", times)
        targets = track.sent("target", times + model.opt.timestep / 2 - delay_s * (not servos))
        kps = kp_scale * track.sent("kp", times)
        kds = kd_scale * track.sent("kd", times)
        data.qpos[:] = recorded[0]
        if servos:  # the delay's history starts at the first target
            data.ctrl[:] = targets[0]
            for _ in range(round(delay_s / model.opt.timestep) + 1):
                mujoco.mj_step(model, data)
                data.qpos[:] = recorded[0]
                data.qvel[:] = 0.0
        for angles, target, kp, kd in zip(recorded, targets, kps, kds, strict=True):
            errors.append(data.qpos - angles)
            if servos:  # a log has its own gains
                model.actuator_gainprm[:, 0] = strength * kp
                model.actuator_biasprm[:, 1:3] = -(strength * np.array([kp, kd])).T
            data.ctrl[:] = target if servos else kp * (target - data.qpos) - kd * data.qvel
            mujoco.mj_step(model, data)
    return float(np.sqrt(np.mean(np.square(errors))))
