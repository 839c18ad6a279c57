"""The dashboard's time line: modes, and all else that has happened."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ferris_bridge.ui.dashboard.reports import NodeReport, finite, within

_MOST_ENTRIES = 40
_LISTS = {"performance_monitor": "triggers", "recorder": "marks", "adapter": "adaptations"}
_SCALES = {"kp_scale": "stiffness", "kd_scale": "damping", "action_scale": "actions"}


@dataclass
class _Entry:
    at: float
    """On the dashboard's clock."""
    stamp_s: float
    style: str
    title: str
    text: str


class TimeLine:
    def __init__(self) -> None:
        self.modes: deque[tuple[float, str]] = deque(maxlen=_MOST_ENTRIES)
        self._noted: deque[_Entry] = deque(maxlen=_MOST_ENTRIES)
        self._fault: _Entry | None = None
        self._listed: dict[str, list[_Entry]] = {}
        """By the node that keeps the list. What has happened stays true, however old its report."""
        self._happened_at: dict[tuple[str, float], float] = {}
        self._shield: NodeReport | None = None
        self._walk_began_s: float | None = None

    def on_report(self, node: str, report: NodeReport) -> None:
        if node == "shield":
            self._follow_shield(report)
        elif node in _LISTS:
            self._listed[node] = list(self._read_list(node, report))

    def note(self, now: float, title: str, text: str) -> None:
        """Something that came without a stamp."""
        stamp_s = self._shield.stamp_s + now - self._shield.at if self._shield else 0.0
        self._noted.append(_Entry(now, stamp_s, "news", title, text))

    def events(self, now: float) -> list[list[Any]]:
        """Newest first: the age, the style, a title, a text, and any time since walking began."""
        entries = [*self._noted, *(entry for own in self._listed.values() for entry in own)]
        newest = sorted(entries, key=lambda entry: entry.at)[::-1][:_MOST_ENTRIES]
        return [
            [round(now - each.at, 1), each.style, each.title, each.text, self._at_s(each.stamp_s)]
            for each in newest
        ]

    def _at_s(self, stamp_s: float) -> float | None:
        return None if self._walk_began_s is None else finite(stamp_s - self._walk_began_s, 1)

    def _follow_shield(self, report: NodeReport) -> None:
        before, self._shield = self._shield, report
        if self._walk_began_s is None and report.values.get("mode") == "walk":
            self._walk_began_s = report.stamp_s
        if report.level != "fault":
            self._fault = None
        elif self._fault:
            self._fault.text = report.message
        else:
            self._fault = _Entry(report.at, report.stamp_s, "fault", "Fault", report.message)
            self._noted.append(self._fault)
        if before is None or not (policy := report.values.get("policy")):
            return
        if before.values.get("policy", policy) != policy:
            self.note(report.at, "Switch", f"from {before.values['policy']} to {policy}")
        elif changes := list(_changes(before.value("scales"), report.value("scales"))):
            self.note(report.at, "Tuning", f"{policy}: {', '.join(changes)}")

    def _read_list(self, node: str, report: NodeReport) -> Iterator[_Entry]:
        listed = report.value(_LISTS[node])
        ages_s = report.value("ages_s")
        for index, item in enumerate(listed if isinstance(listed, list) else []):
            if (stamp_s := finite(within(item, "stamp_s"))) is None:
                continue
            # A node's own count survives a step of the wall clock.
            counted = isinstance(ages_s, list) and index < len(ages_s)
            at = self._when(node, report, stamp_s, finite(ages_s[index]) if counted else None)
            if node == "recorder":
                yield _Entry(at, stamp_s, "news", "Mark", str(item.get("text")))
            elif node == "performance_monitor":
                title = f"Trigger: {item.get('kind')}"
                yield _Entry(at, stamp_s, "trigger", title, str(item.get("evidence", "")))
            else:
                on_probation = report.values.get("state") == "probation" and item is listed[-1]
                yield from self._adaptation(report, item, at, on_probation)

    def _adaptation(
        self, report: NodeReport, item: dict[str, Any], at: float, on_probation: bool
    ) -> Iterator[_Entry]:
        def words(*keys: str) -> str:
            return "; ".join(str(item[key]) for key in keys if item.get(key))

        stamp_s = item["stamp_s"]
        if (ended_s := finite(item.get("rolled_back_s"))) is not None:
            yield _Entry(at, stamp_s, "accepted", "Adaptation took over", words("change", "policy"))
            ended_at = self._when("rollback", report, ended_s, None)
            yield _Entry(ended_at, ended_s, "rejected", "Adaptation rolled back", words("outcome"))
            return
        style = "accepted" if item.get("accepted") else "rejected"
        outcome = style if style == "rejected" else "on probation" if on_probation else "kept"
        text = words("change", "outcome", "policy")
        yield _Entry(at, stamp_s, style, f"Adaptation {outcome}", text)

    def _when(self, source: str, report: NodeReport, stamp_s: float, age_s: float | None) -> float:
        """Kept, since a node in simulated time may count other seconds than the page."""
        age_s = report.stamp_s - stamp_s if age_s is None else age_s
        return self._happened_at.setdefault((source, stamp_s), report.at - age_s)


def _changes(before: object, after: object) -> Iterator[str]:
    for key, name in _SCALES.items():
        old = finite(within(before, key))
        new = finite(within(after, key))
        if old is not None and new is not None and old != new:
            yield f"{name} × {new:g}"
