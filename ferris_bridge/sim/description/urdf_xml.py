"""The XML of a URDF, or of the one that a xacro file stands for."""

import re
import threading
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from ferris_bridge.core import Array, InputError, schema
from ferris_bridge.core.config.files import read_text
from ferris_bridge.core.xacro_files import is_xacro
from ferris_bridge.sim.description.common import MAX_MODEL_BYTES
from ferris_bridge.sim.description.packages import find_package

_EXPANDING = threading.Lock()  # xacro keeps its state in its module


def parse_urdf(path: Path) -> Element:
    """As lenient as ROS's parser, to which `--` in a comment or an unbound prefix is no error."""
    text = read_text(path, MAX_MODEL_BYTES)
    text = re.sub(r"(?s)<!--.*?-->|<\?xml.*?\?>", lambda cut: "\n" * cut[0].count("\n"), text)
    if is_xacro(path):
        text = _expand(path, text)
    elif "<xacro:" in text:
        raise InputError(
            "holds xacro, which runs Python; if you trust it, give it the suffix .xacro"
        )
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(text.rstrip("\x1a"), True)
    except expat.ExpatError as error:
        raise InputError(f"not whole XML: {error}") from None
    return builder.close()


def _expand(path: Path, text: str) -> str:
    import xacro
    from xacro import substitution_args

    with _EXPANDING:
        # Its own `$(find)` knows only the packages of a workspace that was built and sourced.
        original = substitution_args._eval_find
        substitution_args._eval_find = lambda name: find_package(name, path)
        try:
            xacro.init_stacks(str(path.absolute()))
            document = xacro.parse(text.rstrip("\x1a"))
            xacro.process_doc(document)
        except Exception as error:  # its expressions are Python, and may raise anything
            problem = re.sub(r"<class '.*?'>: ", "", " ".join(str(error).split()))
            raise InputError(
                f"xacro cannot expand it: {problem:.300}. If it needs arguments, run "
                f"`xacro {path.name} NAME:=VALUE > robot.urdf` and give that as the model"
            ) from None
        finally:
            substitution_args._eval_find = original
    return str(document.documentElement.toxml())


def numbers(element: Element | None, key: str, default: list[float]) -> Array:
    """An attribute's numbers, as many as `default` has."""
    if element is None or key not in element.attrib:
        return np.array(default, float)
    with schema.under(element.tag, key):
        values = [schema.number(word) for word in element.attrib[key].split()]
        if len(values) != len(default):
            raise InputError(f"expected {len(default)} numbers, found {element.attrib[key]!r:.40}")
    return np.array(values)
