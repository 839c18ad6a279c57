"""Where the shipped robots, worlds and policies are."""

from pathlib import Path

from ferris_bridge.core.errors import InputError, suggest

_PACKAGE = Path(__file__).resolve().parents[2]
# An install carries config/ and models/ inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "config").is_dir() else _PACKAGE.parent
CONFIG = _ROOT / "config"
MODELS = _ROOT / "models"


def holds(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in (CONFIG, MODELS))


def find(name: str | Path, kind: str) -> Path:
    """The file of a shipped robot or world of that name, or else the user's file."""
    shipped = {path.stem: path for path in sorted((CONFIG / f"{kind}s").glob("*.yaml"))}
    if str(name) in shipped:
        return shipped[str(name)]
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"{name}: no such {kind} file or shipped {kind}; {suggest(name, shipped)}")
    return path
