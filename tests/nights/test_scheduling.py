"""The recipes of docs/nightly.md, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from tests.nights.server import PASSWORD
from tests.nights.shop import WINS

MANUAL = (Path(__file__).parents[2] / "docs/nightly.md").read_text("utf-8")


def recipes(language, shop):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)
    return [block.replace("/srv/shop", str(shop.folder)) for block in blocks]


@pytest.fixture(autouse=True)
def _installed(shop):
    shop.add("checkout", WINS)
    command = shop.folder / ".venv/bin/abreport"
    command.parent.mkdir(parents=True)
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m pipeline "$@" --format csv\n')
    command.chmod(0o755)


def test_the_cron_line_mails_from_an_empty_environment(shop, serve):
    server = serve()
    (shop.folder / "secrets.env").write_text(f"ABREPORT_SMTP_PASSWORD='{PASSWORD}'\n")
    [line] = recipes("crontab", shop)
    subprocess.run(["/bin/sh", "-c", line.split(maxsplit=5)[5]], env={}, cwd="/", check=True)
    assert len(server.inbox("board")) == 1
    assert 'Sent "1 to ship' in (shop.folder / "abreport.log").read_text("utf-8")


def test_the_workflow_keeps_the_nights_between_fresh_clones(shop, serve, program, tmp_path_factory):
    server, origin = serve(), tmp_path_factory.mktemp("origin")
    program("git")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"PATH": f"{shop.folder}/.venv/bin:{os.environ['PATH']}", "GIT_CONFIG_GLOBAL": os.devnull}

    def shell(script, folder):
        subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, check=True)

    shell(
        f"cp '{shop.folder}'/*.* . && git init && git add . && git -c user.name=t -c user.email=t@t commit -m t", origin
    )
    workflow = (Path(__file__).parents[2] / "docs/examples/github-actions.yml").read_text("utf-8")
    steps = [dedent(step.removeprefix("|\n")) for step in re.findall(r"^ {8}run: (.*\n(?: {10}.*\n)*)", workflow, re.M)]
    for _ in range(2):
        runner = tmp_path_factory.mktemp("runner")
        shell(f"git clone --depth 1 'file://{origin}' .", runner)
        for step in steps:
            shell(step, runner)
    assert len(steps) == 3 and len(server.inbox("board")) == 1
