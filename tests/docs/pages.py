"""Helpers that read a page of the manual and follow its examples as a reader would."""

import io
import os
import re
import shlex
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from typer.testing import CliRunner

from pipeline.cli import app

DOCS = Path(__file__).parents[2] / "docs"
_FENCED = re.compile(r"^```.*?^```", re.M | re.S)
_BLOCK = re.compile(
    r"(?:(?P<appends>\bto )?`(?P<file>[\w./]+\.\w+)`:\n\n)?^```(?P<language>\w+)\n(?P<text>.*?)^```$", re.M | re.S
)


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def prose(text):
    """Return the text without its code blocks."""
    return _FENCED.sub("", text)


def sections(name):
    """Return the text under each heading of a page. A comment in a code block is no heading."""
    shielded = _FENCED.sub(lambda block: block[0].replace("\n", "\n\0"), page(name))
    _, *parts = re.split(r"^#+ (.+)\n", shielded, flags=re.M)
    return {heading: text.replace("\n\0", "\n") for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def examples(text, language):
    return [block["text"] for block in _BLOCK.finditer(text) if block["language"] == language]


def follow(text, folder, config="abreport.toml"):
    """Carry out the code blocks of a text in order, in this process.

    A block after a sentence that ends in a file's name is saved as that file, or appended if the sentence ends in
    "to FILE". Any other TOML is appended to `config`. An `sh` or `python` block is run, and each line of a `text` block
    must be in what the block before it printed. A CSV block that names no file only shows the start of one.
    """
    printed = ""
    with chdir(folder), patch.dict(os.environ):
        for block in _BLOCK.finditer(text):
            language, code = block["language"], block["text"]
            if block["file"] or language == "toml":
                path = Path(block["file"] or config)
                path.parent.mkdir(exist_ok=True)
                with path.open("w" if block["file"] and not block["appends"] else "a", encoding="utf-8") as file:
                    file.write(code)
            elif language == "sh":
                printed = "".join(_command(line) for line in code.replace("\\\n", "").splitlines())
            elif language == "python":
                with redirect_stdout(io.StringIO()) as output:
                    exec(code, {})
                printed = output.getvalue()
            elif language == "text":
                for line in code.splitlines():
                    assert line in printed, f"{line!r} is not in:\n{printed}"
            else:
                assert language == "csv", f"No test follows a block of {language}."


def _command(line):
    """Run one line of shell, and return what it printed. Starting a process for each would take most of the time."""
    match shlex.split(line):
        case ["cd", folder]:
            os.chdir(folder)
        case ["export", assignment]:
            os.environ.update([assignment.split("=", 1)])
        case ["abreport", *arguments, ">", file]:
            Path(file).write_text(_abreport(arguments), encoding="utf-8")
        case ["abreport", *arguments]:
            return _abreport(arguments)
        case _:
            raise AssertionError(f"No test follows {line!r}.")
    return ""


def _abreport(arguments):
    done = CliRunner().invoke(app, arguments, prog_name="abreport", catch_exceptions=False)
    assert done.exit_code == 0, f"{arguments}\n{done.output}"
    return done.stdout
