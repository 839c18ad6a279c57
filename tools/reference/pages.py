"""The reference's pages."""

from reference import commands, figures, files, graph
from reference.markdown import ROOT

FOLDER = ROOT / "docs/reference"
_NOTICE = "<!-- Written by `make reference` from the code. Change the description there. -->"
_PAGES = {
    "robot": ("Robot file", files.robot),
    "hardware": ("Drivers", files.hardware),
    "policy": ("Policy contract", files.policy),
    "world": ("World file", files.world_file),
    "task": ("Task file", files.task),
    "scene": ("Scene folder", files.scene),
    "topics": ("Topics and services", graph.topics_and_services),
    "parameters": ("Launch arguments and parameters", graph.parameters),
    "commands": ("Commands", commands.commands),
    "figures": ("Figures", figures.figures),
}


def pages() -> dict[str, str]:
    """Each file's text, by its name."""
    links = "\n".join(f"- [{title}]({name}.md)" for name, (title, _) in _PAGES.items())
    blocks = {"README": ["# Reference", links]}
    blocks |= {name: [f"# {title}", *write()] for name, (title, write) in _PAGES.items()}
    return {f"{name}.md": "\n\n".join([_NOTICE, *own]) + "\n" for name, own in blocks.items()}
