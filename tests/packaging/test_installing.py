import ast
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def call(*command, cwd):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installed(folder, requirement):
    """The command, installed into a new environment that borrows this one's libraries but not its checkout."""
    venv.create(folder / "env", symlinks=True)
    (site,) = folder.glob("env/lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    options = "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"
    call(
        sys.executable, "-m", "pip", "--python", folder / "env/bin/python", "install", *options, requirement, cwd=folder
    )
    assert str(site) in call(folder / "env/bin/python", "-c", "import pipeline; print(pipeline.__file__)", cwd=folder)
    return folder / "env/bin/abreport"


def test_installed_from_a_wheel_the_demo_runs(tmp_path):
    # The wheel is built from the source distribution, as a release is.
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", ROOT, cwd=tmp_path)
    said = call(installed(tmp_path, next(tmp_path.glob("dist/*.whl"))), "demo", cwd=tmp_path)
    digest = max(tmp_path.glob("demo/reports/2*/index.html"))
    assert digest.resolve().as_uri() in said
    assert "One-page checkout" in digest.read_text(encoding="utf-8")


def test_installed_from_git_it_has_every_file_of_sql_and_templates(tmp_path, program):
    program("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    command = installed(tmp_path, f"git+{ROOT.as_uri()}")
    assert "indecisive" in call(command, "compare", "a=10/100", "b=12/100", cwd=tmp_path)
    (package,) = tmp_path.glob("env/lib/*/site-packages/pipeline")
    committed = call("git", "ls-tree", "-r", "--name-only", "HEAD", "sql", "templates", cwd=ROOT).splitlines()
    assert committed and [name for name in committed if not (package / name).is_file()] == []


def test_a_clone_without_links_fails_at_install_with_the_cure(tmp_path):
    (tmp_path / "pipeline").mkdir()
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", "pipeline/__init__.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    for name in ("sql", "templates"):
        (tmp_path / "pipeline" / name).write_text(f"../{name}")
    done = subprocess.run([sys.executable, "-m", "hatchling", "build"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "core.symlinks true" in done.stderr
    assert "Traceback" not in done.stderr


def names(requirements):
    return {
        re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-").replace(".", "-") for requirement in requirements
    }


def test_the_dependencies_are_the_libraries_that_the_code_imports():
    modules = set()
    for path in (ROOT / "pipeline").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                found = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                modules |= {name.partition(".")[0] for name in found}
    # `compression` is in the standard library from Python 3.14 on.
    homes = packages_distributions()
    imported = names(
        homes.get(name, [name])[0] for name in modules - sys.stdlib_module_names - {"pipeline", "compression"}
    )
    extras = PROJECT["optional-dependencies"]
    optional = names(each for extra in extras.keys() - {"dev", "bench"} for each in extras[extra])
    # zoneinfo reads tzdata where the system has no zones.
    assert imported - optional == names(PROJECT["dependencies"]) - {"tzdata"}


def test_the_lock_file_pins_every_requirement_and_names_no_registry():
    lines = [line for line in (ROOT / "requirements.lock").read_text().splitlines() if not line.startswith("#")]
    wanted = names(sum(PROJECT["optional-dependencies"].values(), PROJECT["dependencies"])) - {"abreport"}
    assert wanted <= names(lines), "run `make lock`"
    assert all(re.fullmatch(r"[\w.-]+==[\w.+]+( ; [^/]+)?", line) for line in lines)
