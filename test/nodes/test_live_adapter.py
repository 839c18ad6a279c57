"""The adapter and the shield's gate in the real graph."""

import json
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from ferris_bridge.core.policy.tuning import TuningLayout
from ferris_bridge.importers import open_policy
from support.browser import CHROMIUM, browser_tab
from support.log_commands import answer

pytest.importorskip("rclpy")
from std_msgs.msg import String

from ferris_bridge.ros import topics
from support.rig import in_lockstep, live_rig

pytestmark = pytest.mark.live
WORKING = "fitting", "searching", "testing"


def test_killing_the_adapter_ends_its_work_and_its_tuning_but_not_the_walk(
    tmp_path, ferris, monkeypatch
):
    monkeypatch.setenv("FERRIS_ADAPTATIONS", str(tmp_path / "adaptations"))
    with live_rig(in_lockstep(adapt=True, record=str(tmp_path / "bag"))) as rig:
        observer, rig.command = rig.observer, (0.5, 0.0, 0.3)
        gains, kp = observer.transport.inbox(topics.JOINT_GAINS), []
        assert "nothing to roll back" in observer.call("rollback", 10)
        rig.walk()
        assert observer.call("adapt", 60) is None
        rig.expect(lambda: observer.value("adapter", "state") == "collecting", 120)
        adapter = rig.launcher.processes["adapter"]
        (worker,) = psutil.Process(adapter.pid).children()
        rig.expect(lambda: worker.nice() == 19)

        layout = TuningLayout(open_policy(None, ferris).contract, ferris)
        tuning = layout.neutral.copy()
        tuning[layout.kp], tuning[layout.offset], tuning[layout.latent] = 1.2, 0.01, 0.1
        offer = String(data=json.dumps({"number": 1, "tuning": tuning.tolist()}))
        publish = observer.transport.publisher(topics.TUNING_REQUESTS)
        adapter.kill()

        def reaches(scale):
            kp.extend(message.data[0] / ferris.walk_gains.kp[0] for message in gains.drain())
            return kp[-1] == pytest.approx(scale)

        rig.each_poll = lambda: publish(offer)
        rig.expect(lambda: reaches(1.2))
        rig.each_poll = lambda: None
        rig.expect(lambda: reaches(1.0))
        offer.data = json.dumps(
            {"number": 2, "tuning": tuning.tolist(), "tolerated_delay_ms": 0.01}
        )
        states = observer.transport.inbox(topics.TUNING_STATE)
        rig.each_poll = lambda: publish(offer)
        rig.expect(
            lambda: any("rolled back: the delay is" in state.data for state in states.drain())
        )
        assert any(1.05 < scale < 1.15 for scale in kp)
        assert (observer.mode, rig.fault) == ("walk", None)
        assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
    assert not list((tmp_path / "adaptations").glob("*/policy"))
    assert answer("replay", tmp_path / "bag")["policy"]["same"]


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_a_browser_loads_the_robot_and_follows_the_adaptation_to_its_outcome(tmp_path, monkeypatch):
    pytest.importorskip("playwright")
    monkeypatch.setenv("FERRIS_ADAPTATIONS", str(tmp_path))
    lockstep = in_lockstep(adapt=True, ui_address="127.0.0.1:0")
    with browser_tab(webgl=False) as page, live_rig(lockstep) as rig:
        rig.command, adapter = (0.5, 0.0, 0.5), partial(rig.observer.value, "adapter")

        def shows(selector, text):
            rig.expect(lambda: text in page.inner_text(selector), 300)

        page.goto(rig.observer.value("dashboard", "url"))
        rig.walk()
        # The search gets only the CPU that the graph leaves, so the graph dawdles meanwhile.
        rig.each_poll = lambda: time.sleep(0.3 * (adapter("state") in WORKING))
        shows("#adapter", "Adapter idle")
        page.get_by_label("Payload").fill("4")
        shows("#events", "Trigger")
        shows("#adapter", "keep the robot moving")
        shows("#adapting", "s left")
        shows("#adapter", "searching")
        assert "payload" in page.inner_text("#adapter")
        rig.expect(lambda: adapter("adaptations") and adapter("state") != "probation", 600)
        entry = adapter("adaptations")[0]
        evidence = json.loads(Path(entry["folder"], "policy/evidence.json").read_text())
        # What the search finds depends on the walk, and on the time that it is given.
        verdict = "rolled back" if entry["rolled_back"] else "kept"
        shows("#events", f"Adaptation {verdict if evidence['accepted'] else 'rejected'}")
        shows("#events", entry["outcome"])
        assert (rig.observer.mode, rig.fault) == ("walk", None)
