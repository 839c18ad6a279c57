"""Runs jobs on a Ray cluster, whose machines need this package but none of the user's files."""

import hashlib
import io
import logging
import os
import pickle
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from glob import escape
from importlib.metadata import version
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from ferris_bridge import __version__
from ferris_bridge.core import InputError
from ferris_bridge.core.spreading import Item, Result

Files = dict[str, dict[str, bytes]]
"""For a path, the content of its file and of those that belong to it, by name."""
_RETRIES = 8  # so that a job which kills its worker does not go round for ever
_CONNECT_S, _POLL_S = 5.0, 0.5


def _versions() -> dict[str, str]:
    libraries = "mujoco", "numpy", "onnxruntime"
    return {"ferris_bridge": __version__} | {name: version(name) for name in libraries}


def pack(job: object) -> tuple[bytes, Files]:
    """With each file that it names by a `Path`, and such companions as `policy.onnx.data`."""
    from ray import cloudpickle

    files: Files = {}

    class Packer(cloudpickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            if not (isinstance(value, Path) and value.is_file()):
                return None
            kin = filter(Path.is_file, value.parent.glob(f"{escape(value.name)}*"))
            files[key := str(value.absolute())] = {path.name: path.read_bytes() for path in kin}
            return key

    Packer(stream := io.BytesIO()).dump(job)
    return stream.getvalue(), files


def unpack(data: bytes, files: Files, scratch: Path) -> Any:
    """A file that is in its usual place is used there, where the files that it names may be too."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, key: str) -> Path:
            path, contents = Path(key), files[key]
            here = (path.with_name(name) for name in contents)
            if all(each.is_file() and each.read_bytes() == contents[each.name] for each in here):
                return path
            folder = scratch / hashlib.sha256(str(path.parent).encode()).hexdigest()[:16]
            folder.mkdir(exist_ok=True)
            for name, content in contents.items():
                (folder / name).write_bytes(content)
            return folder / path.name

    return Unpacker(io.BytesIO(data)).load()


def _work(packed: tuple[bytes, Files], versions: dict[str, str], item: object) -> tuple[str, Any]:
    """Returns any complaint, and the result."""
    host = f"on {socket.gethostname()}"
    for name, found in _versions().items():
        if found != versions[name]:
            return f"{name} is {found} {host} and {versions[name]} here; install the same", None
    with tempfile.TemporaryDirectory(prefix="ferris-") as scratch:
        try:
            return "", unpack(*packed, Path(scratch))(item)
        except InputError as error:
            return f"{host}: {error}", None


class Cluster:
    """Each item takes one core. One whose machine is lost is done again elsewhere."""

    def __init__(self) -> None:
        import ray

        self._remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(_work)
        self.closing = threading.Event()

    def map(
        self,
        job: Callable[[Item], Result],
        items: Sequence[Item],
        on_done: Callable[[Item, Result], object] = lambda item, result: None,
    ) -> list[Result]:
        """The results, in the order of the items. Several threads may call it at once."""
        import ray

        packed, versions = ray.put(pack(job)), _versions()
        index_of = {self._remote.remote(packed, versions, item): i for i, item in enumerate(items)}
        results: dict[int, Result] = {}
        while index_of:
            if self.closing.is_set():
                raise InputError("--cluster: given up")
            for done in ray.wait(list(index_of), timeout=_POLL_S)[0]:
                index = index_of.pop(done)
                try:
                    complaint, results[index] = ray.get(done)
                except ray.exceptions.RayError as error:
                    complaint = str(error).strip().splitlines()[-1]
                if complaint:
                    raise InputError(f"--cluster: {complaint}")
                on_done(items[index], results[index])
        return [results[index] for index in range(len(items))]


@contextmanager
def connected(address: str | None, modules: Sequence[ModuleType] = ()) -> Iterator[Cluster | None]:
    """`address` is the head's HOST:PORT, or `ray://HOST:PORT` from outside the cluster.

    `modules` are those that the jobs use and the workers lack.
    """
    if address is None:
        yield None
        return
    try:  # Ray would try for minutes
        parts = urlsplit(address if "//" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("expected HOST:PORT, as `ray start --head` prints it")
        socket.create_connection((parts.hostname, parts.port), _CONNECT_S).close()
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster: cannot reach {address}: {error}") from None
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    working_folder = Path.cwd()
    try:
        os.chdir("/")  # Ray has its workers import from the folder in which it was joined
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"--cluster: cannot join {address}: {error}") from None
    finally:
        os.chdir(working_folder)
    for module in modules:
        ray.cloudpickle.register_pickle_by_value(module)
    cluster = Cluster()
    try:
        with redirect_stdout(sys.stderr):  # where Ray tells of a lost worker
            yield cluster
    finally:
        cluster.closing.set()
        ray.shutdown()
