import os
import shutil
import subprocess
import sys
from textwrap import dedent

import pytest
from hypothesis import settings

# The command line sets this too. Idle BLAS threads would spin on the cores that the other workers need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test, nor any command that one starts, uses the cache of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ABREPORT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("ABREPORT_CACHE_SIZE", raising=False)
        yield


@pytest.fixture(scope="session")
def program():
    """Find a program that a test needs. Without it the test is skipped, except in CI."""

    def find(name, folders=None):
        found = shutil.which(name) or shutil.which(name, path=folders)
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return find


@pytest.fixture
def project(tmp_path):
    """Write abreport.toml and data files (name → text or bytes) into a new folder, and return the config's path."""

    def write(config, files=None):
        for name, content in {"abreport.toml": config, **(files or {})}.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        return tmp_path / "abreport.toml"

    return write


@pytest.fixture
def abreport(tmp_path):
    """Run the command in the test's folder, as a user would."""

    def call(*arguments, **options):
        command = [sys.executable, "-m", "pipeline", *map(str, arguments)]
        options = {"cwd": tmp_path, "stdin": subprocess.DEVNULL, "timeout": 300} | options
        done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return call
