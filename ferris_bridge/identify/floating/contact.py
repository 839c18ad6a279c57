"""How the feet meet the ground, by which contact simulates short windows of the walk best."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace

from ferris_bridge.identify.floating.windows import Windows
from ferris_bridge.identify.result import Estimate, Fit

_REFUTED = 1.2  # RMSE on slippery ground over that on firm; dragged feet gave 4.5 and over
# The same for all other keys together. A window starts from an estimated velocity, which misses
# some of a soft foot's creep, so on a slope a firmer foot than the true one gave as little as 0.7.
_CLEARLY_BETTER = 0.65
_BETTER = 0.9  # RMSE with another value, over that with the model's own
_TURNING = "rolling_friction_m", "spinning_friction_m"
_MOST_TURNING_M, _LEAST_TURNING_M = 0.05, 1e-4
_TRIED = {
    "impratio": (Estimate(2.0, 1.0, 5.0), Estimate(50.0, 10.0, 100.0)),
    "foot_softness": (
        Estimate(0.0, 0.0, 0.25),
        Estimate(0.5, 0.25, 0.75),
        Estimate(1.0, 0.75, 1.0),
    ),
}


def _rmse_with(windows: Windows, fit: Fit, tried: Mapping[str, Estimate]) -> float:
    unknown = [name for name in fit.undetermined if name not in tried]
    changed = replace(fit, parameters=fit.parameters | dict(tried), undetermined=unknown)
    return windows.rmse_rad(changed.world(windows.model.parts), fit.uphill_rad)


def with_contact(
    fit: Fit, windows: Windows, friction: Estimate | None, turning: Sequence[Estimate]
) -> Fit:
    """`friction` and `turning`, the friction against rolling and spinning, are what the equations
    of motion give. A gait that drags a foot looks like slip too, but simulates far worse with it.
    """
    firm = deepcopy(fit)
    firm_rad = _add_contact(firm, windows, turning)
    if friction is None:
        return firm
    slippery = deepcopy(fit)
    slippery.parameters["friction"] = friction
    slippery.undetermined.remove("friction")
    return firm if _add_contact(slippery, windows, turning) > _REFUTED * firm_rad else slippery


def _add_contact(fit: Fit, windows: Windows, turning: Sequence[Estimate]) -> float:
    """One key after another leaves the model's own value, if that simulates the walk better.

    Returns the RMSE that is left.
    """
    nominal, plain = windows.model.nominal, _rmse_with(windows, fit, {})
    best = plain
    for key, estimates in _TRIED.items():
        own = float(nominal[key][0, 0])
        errors = {e: _rmse_with(windows, fit, {key: e}) for e in estimates if e.value != own}
        chosen = min(errors, key=errors.__getitem__)
        if errors[chosen] > _BETTER * best:
            chosen = Estimate(own, min(own, estimates[0].low), max(own, estimates[-1].high))
            fit.undetermined.append(key)
        fit.parameters[key], best = chosen, errors.get(chosen, best)
    clear = {
        key: Estimate(each.value, max(each.low, _LEAST_TURNING_M), each.high)
        for key, each in zip(_TURNING, turning, strict=True)
        if each.low > 0
    }
    turned = _rmse_with(windows, fit, clear) if clear else best
    clear = clear if turned < best else {}
    for key in _TURNING:
        fit.parameters[key] = clear.get(
            key, Estimate(float(nominal[key][0, 0]), 0.0, _MOST_TURNING_M)
        )
        fit.undetermined += [key] * (key not in clear)
    if min(turned, best) <= _CLEARLY_BETTER * plain:
        return min(turned, best)
    for key in [key for key in (*_TRIED, *_TURNING) if key not in fit.undetermined]:
        own, found = float(nominal[key][0, 0]), fit.parameters[key]
        fit.parameters[key] = Estimate(own, min(own, found.low), max(own, found.high))
        fit.undetermined.append(key)
    return plain
