"""The table of Unitree's robots: for each, its motors' slots and mode bytes, and its IMU."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated

from pydantic import Field, model_validator

from ferris_bridge.core import schema
from ferris_bridge.core.config import shipped
from ferris_bridge.core.config.yaml_files import read_yaml
from ferris_bridge.core.errors import InputError
from ferris_bridge.core.schema import Section, Vector

Byte = Annotated[int, Field(ge=0, le=255)]


class Span(Section):
    """The distance between two motors' joints at angles of zero. It tells like robots apart."""

    between: list[str] = Field(min_length=2, max_length=2)
    """The two joints."""
    m: float = Field(gt=0)
    """Their distance."""


class Imu(Section):
    position_m: Vector = [0.0, 0.0, 0.0]
    """In the base's frame, at angles of zero."""
    above: str | None = None
    """The motor that turns it against the base, about the vertical. None if it is on the base."""


class Variant(Section):
    lacks: list[int] = []
    """The slots in which it has no motor."""
    torque_nm: dict[str, float] = {}
    """Of the motors in which the variants differ."""


class UnitreeModel(Section):
    """A motor's name is its joint's without `_joint`. Further names for it follow after `|`."""

    driver: str | None = None
    """The one that speaks its protocol."""
    motors: list[str | None] = Field(min_length=1)
    """The joint of each slot, or `null` for an empty one. Case does not count."""
    mode: Byte | list[Byte] = 1
    """The byte that switches a motor on: one for all slots, or one for each."""
    mode_machine: Byte | None = None
    """What it reports, if it has no variants."""
    variants: dict[int, Variant] = {}
    """By the `mode_machine` that the robot reports."""
    span: Span | None = None
    """For the check of the robot's size."""
    imu: Imu = Imu()
    """Where it is."""
    second_imu: dict[str, object] | None = None
    """As in a robot file."""
    battery_v: list[float] | None = Field(default=None, min_length=2, max_length=2)
    """A robot that reports a voltage outside these bounds is another one."""
    foot_sensors: list[str] = Field(default=[], max_length=4)
    """The feet whose force the robot reports, in the order of LowState's `foot_force`."""

    @model_validator(mode="after")
    def _check(self) -> "UnitreeModel":
        if isinstance(self.mode, list) and len(self.mode) != len(self.motors):
            raise InputError(f"mode: expected one byte, or {len(self.motors)}: one for each slot")
        schema.check_unique([name for motor in self.motors if motor for name in _names(motor)])
        for name in filter(None, [self.imu.above, *(self.span.between if self.span else ())]):
            if self.slot_of(name) is None:
                raise InputError(f"{name} is not among the `motors`")
        return self

    def slot_of(self, joint: str) -> int | None:
        name = _plain(joint)
        named = (slot for slot, motor in enumerate(self.motors) if motor and name in _names(motor))
        return next(named, None)

    def by_slot(self, joints: Sequence[str]) -> list[str | None]:
        """Those of `joints` that it has motors for, as a robot file's `motor_order`."""
        found = {self.slot_of(joint): joint for joint in joints}
        return [found.get(slot) for slot in range(len(self.motors))]

    def without_joint(self, joints: Sequence[str]) -> list[str]:
        """Its motors that are not among `joints`."""
        pairs = zip(self.motors, self.by_slot(joints), strict=True)
        return [motor.split("|")[0] for motor, joint in pairs if motor and not joint]

    def fits(self, joints: Sequence[str]) -> bool:
        """Whether they are its motors, one for one."""
        count = sum(motor is not None for motor in self.motors)
        return len(joints) == count and not self.without_joint(joints)

    def variant(self, mode_machine: int) -> "UnitreeModel":
        """With only the motors that the variant has."""
        lacks = self.variants[mode_machine].lacks
        motors = [None if slot in lacks else motor for slot, motor in enumerate(self.motors)]
        return self.model_copy(update={"motors": motors, "mode_machine": mode_machine})

    def each_variant(self) -> list["UnitreeModel"]:
        return [self.variant(number) for number in self.variants] or [self]


class _Table(Section):
    format: int
    models: dict[str, UnitreeModel]


def _plain(name: str) -> str:
    return name.lower().removesuffix("_joint")


def _names(motor: str) -> list[str]:
    return [_plain(name) for name in motor.split("|")]


@cache
def unitree_models() -> Mapping[str, UnitreeModel]:
    path = shipped.CONFIG / "unitree.yaml"
    with schema.in_file(path):
        return _Table.parse(read_yaml(path)).models
