"""`make reference`."""

from ferris_bridge.core.config.files import write_atomically
from reference.pages import FOLDER, pages

FOLDER.mkdir(exist_ok=True)
for name, text in pages().items():
    write_atomically(FOLDER / name, text.encode())
