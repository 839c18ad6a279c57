"""The Go2's DDS types, declared so that their hashes are the robot's."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from cyclonedds.idl import annotations, make_idl_struct, types

from ferris_bridge.core import InputError
from ferris_bridge.hardware.go2 import frames

# cyclonedds 11 advertises `uint8` as a kind that crashes a 0.10.2 peer, such as the robot, during
# discovery. Its `byte` is what 0.10.2 calls `uint8`.
_OCTET = getattr(types, "byte", types.uint8)
_PRIMITIVES = {
    "u1": _OCTET, "i1": _OCTET, "u2": types.uint16, "i2": types.int16,
    "u4": types.uint32, "i4": types.int32, "f4": types.float32,
}  # fmt: skip
ROBOTS_HASHES = {
    "LowCmd_": "832876ceec9737d69f6ed62a3f63",
    "LowState_": "853a99e23d0daa1610b65c526b40",
    "Request_": "cba4dc965d393ada76b4de081925",
    "Response_": "48c997d379c3e18c530b5f8fe946",
}


def declare_struct(package: str, name: str, /, **fields: Any) -> Any:
    made = make_idl_struct(name, f"{package}.msg.dds_.{name}", fields)
    return annotations.final(annotations.autoid("sequential")(made))


def declare(layout: np.dtype[Any], package: str = "unitree_go") -> Any:
    """The type, with cyclonedds' own serialiser, of a layout in `frames`."""
    if layout.subdtype:
        element, (count,) = layout.subdtype
        return types.array[declare(element, package), count]  # type: ignore[misc]
    if layout.names and layout.metadata:
        members = {name: declare(layout[name], package) for name in layout.names}
        return declare_struct(package, layout.metadata["name"], **members)
    return _PRIMITIVES[layout.str[1:]]


def raw(layout: np.dtype[Any], package: str = "unitree_go") -> Any:
    """The same type, but a sample is its bytes in `wire`."""
    return as_bytes(declare(layout, package))


def as_bytes(kind: Any) -> Any:
    def hold(wire: bytes, **_: object) -> Any:
        sample = object.__new__(kind)
        sample.wire = wire
        return sample

    kind.serialize = lambda self, **_: self.wire
    kind.deserialize = staticmethod(hold)
    return kind


LowCmd, LowState = raw(frames.LOW_CMD), raw(frames.LOW_STATE)
_API, _OCTETS = "unitree_api", types.sequence[_OCTET]  # type: ignore[misc]
Identity = declare_struct(_API, "RequestIdentity_", id=types.int64, api_id=types.int64)
_Lease = declare_struct(_API, "RequestLease_", id=types.int64)
_Policy = declare_struct(_API, "RequestPolicy_", priority=types.int32, noreply=bool)
_RequestHeader = declare_struct(
    _API, "RequestHeader_", identity=Identity, lease=_Lease, policy=_Policy
)
Request = declare_struct(_API, "Request_", header=_RequestHeader, parameter=str, binary=_OCTETS)
_Status = declare_struct(_API, "ResponseStatus_", code=types.int32)
_ResponseHeader = declare_struct(_API, "ResponseHeader_", identity=Identity, status=_Status)
Response = declare_struct(_API, "Response_", header=_ResponseHeader, data=str, binary=_OCTETS)


def request(identity: Any) -> Any:
    return Request(_RequestHeader(identity, _Lease(0), _Policy(0, False)), "{}", [])


def response(identity: Any, code: int, data: str) -> Any:
    return Response(_ResponseHeader(identity, _Status(code)), data, [])


def type_hash(kind: Any) -> str:
    identifier = kind.__idl__.get_type_info().minimal.typeid_with_size.type_id
    return bytes(identifier.equivalence_hash).hex()


def check_hashes(messages: Iterable[tuple[Any, str]] = ()) -> None:
    """Of the Go2's types, and of `messages`. Call it before joining the robot's domain."""
    own = [(kind, ROBOTS_HASHES[kind.__name__]) for kind in (LowCmd, LowState, Request, Response)]
    for kind, wanted in [*own, *messages]:
        if (found := type_hash(kind)) != wanted:
            raise InputError(
                f"this cyclonedds gives {kind.__name__} the type hash {found}, not the robot's "
                f"{wanted}, which could crash the robot; install cyclonedds 0.10.2 or 11.0.1"
            )
