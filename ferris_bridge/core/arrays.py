"""Names for the array types. In a batch the first axis is the robot."""

from typing import Any

from numpy.typing import NDArray

# The dtype is left open, since NumPy's stubs for it differ too much between its releases.
Array = NDArray[Any]
Mask = Array
Indices = Array
