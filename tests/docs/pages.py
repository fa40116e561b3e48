"""Follow a page of the docs as a reader would.

A block after a sentence that ends in a file's name is saved as that file. An `sh` or `python` block is run, and each
line of a `text` block must be in what the block before it printed.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
_BLOCK = re.compile(r"(?:`(?P<file>[\w.]+\.\w+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```$", re.M | re.S)


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def sections(name):
    """The text under each heading."""
    _, *parts = re.split(r"^#+ (.+)\n", re.sub(r"^```.*?^```", _shield, page(name), flags=re.M | re.S), flags=re.M)
    return {heading: text.replace("\n\0", "\n") for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def _shield(block):
    return block[0].replace("\n", "\n\0")


def follow(text, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = ""
    for block in _BLOCK.finditer(text):
        if block["file"]:
            (folder / block["file"]).write_text(block["text"], encoding="utf-8")
        elif block["language"] == "text":
            for line in block["text"].splitlines():
                assert line == "…" or line in printed, f"{line!r} is not in:\n{printed}"
        else:
            command = [*{"sh": ["bash", "-e"], "python": [sys.executable]}[block["language"]], "-c", block["text"]]
            options = {"cwd": folder, "env": os.environ | {"PATH": path}, "stdin": subprocess.DEVNULL, "timeout": 600}
            done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
            assert done.returncode == 0, f"{block['text']}\n{done.stdout}{done.stderr}"
            printed = done.stdout
