"""Images, clouds and maps as other programs send them."""

from array import array
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from ferris_bridge.core import Code, Fault
from ferris_bridge.perception.grid import HeightGrid, MapReport
from ferris_bridge.runtime import sight_messages as messages
from ferris_bridge.runtime.wire import WireError

HEADER = Fields(stamp=Fields(sec=3, nanosec=500_000_000))


def image(rows, encoding, kind, padding=0, **changes):
    rows = np.pad(np.array(rows, kind), ((0, 0), (0, padding)))
    sizes = {"height": len(rows), "width": rows.shape[1] - padding, "step": rows[0].nbytes}
    fields = {
        "encoding": encoding,
        "is_bigendian": kind[0] == ">",
        "data": array("B", rows.tobytes()),
    }
    return Fields(header=HEADER, **sizes | fields | changes)


def info(width=4, height=2, k=(8.0, 0, 1.5, 0, 8.0, 0.5, 0, 0, 1)):
    roi = Fields(width=0, height=0, x_offset=0, y_offset=0)
    return Fields(width=width, height=height, k=k, p=[0.0] * 12, roi=roi)


@pytest.mark.parametrize(
    "message",
    [
        image([[1500, 0], [0, 250]], "16UC1", "<u2"),
        image([[1500, 0], [0, 250]], "mono16", ">u2", padding=3),
        image([[1.5, np.nan], [np.inf, 0.25]], "32FC1", "<f4"),
        image([[1.5, -np.inf], [-1, 0.25]], "32FC1", ">f4", padding=1),
    ],
)
def test_every_encoding_gives_metres_and_zeros(message):
    assert messages.read_depth(message) == pytest.approx(np.array([[1.5, 0], [0, 0.25]]))


def test_a_decimated_image_keeps_its_field_of_view():
    frame = messages.read_frame(image([[1, 1]], "32FC1", "<f4"), info())
    assert (frame.stamp_s, frame.intrinsics) == (3.5, (2, 1, 4.0, 4.0, 0.5, 0.0))


@pytest.mark.parametrize(
    ("message", "camera_info", "error"),
    [
        (image([[1, 1]], "rgb8", "<u2"), info(), "encoding is 'rgb8'"),
        (image([[1, 1]], "16UC1", "<u2", height=9), info(), "4 bytes are not 2 × 9"),
        (image([[1, 1]], "16UC1", "<u2", step=0), info(), "bytes are not"),
        (image([[1, 1]], "16UC1", "<u2"), info(k=[0.0] * 9), "no focal length"),
        (image([[1, 1]], "16UC1", "<u2"), info(4, 3), "and its camera_info 4 × 3"),
    ],
)
def test_an_image_that_cannot_be_used_says_why(message, camera_info, error):
    with pytest.raises(WireError, match=error):
        messages.read_frame(message, camera_info)


def test_a_clouds_fields_are_found_by_name_and_points_without_a_return_are_dropped():
    kind = np.dtype([("ring", "u2"), ("z", "f8"), ("x", "f4"), ("y", "f4"), ("time", "f4")])
    points = np.array([(7, 3, 1, 2, 0), (7, np.nan, 0, 0, 0), (7, 6, 4, 5, 0)], kind)
    types = {"ring": 4, "z": 8, "x": 7, "y": 7, "time": 7}
    fields = [Fields(name=n, offset=kind.fields[n][1], datatype=t) for n, t in types.items()]
    sizes = {"width": 3, "height": 1, "point_step": kind.itemsize, "row_step": 0}
    cloud = Fields(fields=fields, is_bigendian=False, data=array("B", points.tobytes()), **sizes)
    assert messages.read_points(cloud).tolist() == [[1, 2, 3], [4, 5, 6]]
    cloud.fields = fields[2:]
    with pytest.raises(WireError, match="x, y and z"):
        messages.read_points(cloud)


def test_a_map_arrives_whole_or_is_refused():
    def sent(label, data):
        return Fields(layout=Fields(dim=[Fields(label=label)]), data=data)

    grid = HeightGrid(
        np.array([[0.5, 1, 2], [3, 4, 5]]), np.eye(2, 3, dtype=bool), (-1.0, 2.0), 0.04
    )
    cause = Fault(Code.VIEW_BLINDED, topic="lens", extra=(0.1, 0.2))
    label, data = messages.pack_map(MapReport(grid, cause, 1.8e9 + 0.001, made_s=3.0))
    report = messages.read_map(sent(label, data))
    assert (report.seen_s, report.received_s, str(report.cause)) == (
        1.8e9 + 0.001,
        -np.inf,
        str(cause),
    )
    assert report.grid.points().tolist() == grid.points().tolist()
    assert messages.read_map(sent(*messages.pack_map(MapReport(None, cause)))).grid is None
    for broken in sent(label, data[1:]), sent("[]", data), sent(label, array("f", [np.nan] * 12)):
        with pytest.raises(WireError, match="no map of the format 1"):
            messages.read_map(broken)
