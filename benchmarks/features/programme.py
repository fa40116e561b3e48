"""What a programme of ten experiments costs beyond its usual night: changed files, questions, history and mail."""

import shutil
from datetime import timedelta
from pathlib import Path

from benchmarks.features.nights import Timings
from benchmarks.speed import timing
from benchmarks.speed.calendar import AS_OF, START
from benchmarks.speed.workload import Workload

TEAMS = 5
ASK_FROM_PYTHON = "import sys, pipeline; pipeline.ask('test_0', sys.argv[1], sys.argv[2], by=['device', 'country'])"
MAIL = '[mail]\nhost = "127.0.0.1"\nfrom = "abreport@example.com"\nto = ["all@example.com"]\n'


def staging(workload: Workload, folder: Path) -> Timings:
    """Nights on which the stage must do more than add a day, against a usual night."""
    config, oldest = workload.config(), min((folder / "events").iterdir())
    usual = timing.usual_night(folder, config)
    oldest.touch()
    yield "a night on which an old file was written again", timing.night(folder, config), usual
    aside = oldest.rename(folder / "oldest.aside")
    try:
        yield "a night on which the oldest file is gone", timing.night(folder, config), usual
    finally:
        aside.rename(oldest)
    written, _, experiments = config.partition("[experiments.test_0]\n")
    defaults = experiments.partition("[experiments.")[0].replace(
        "where = \"experiment = 'test_0'\"", 'flag = "experiment"'
    )
    discovered = timing.usual_night(folder, f"{written}[defaults]\n{defaults}[discover]\n")
    yield "the same experiments, discovered", discovered, usual


def asking(workload: Workload, folder: Path) -> Timings:
    """Questions to one experiment, against a usual night of all ten."""
    path, config = folder / "abreport.toml", workload.config()
    usual = timing.usual_night(folder, config)
    yield "`ask` by two columns", timing.ask(folder, "--by", "device", "--by", "country"), usual
    yield "the same from Python", timing.measure("-c", ASK_FROM_PYTHON, path, AS_OF, folder=folder), usual

    together = workload.as_one_source(folder)
    config = config.replace('source = "exposures"', 'source = "events"').replace(", 'country']", "]")
    config = config[config.index("[sources.events]") :]
    yield "a night with exposures and events in one source", timing.usual_night(together, config), usual
    yield "`ask` there, by a column that no night reads", timing.ask(together, "--by", "country"), usual


def programme(workload: Workload, folder: Path) -> Timings:
    """Commands on a history of 28 nights with every page, against a usual night that writes only JSON."""
    config = workload.config()
    usual = timing.usual_night(folder, config)
    for number in range(workload.experiments):
        heading = f"[experiments.test_{number}]\n"
        config = config.replace(heading, f'{heading}owner = "team_{number % TEAMS}"\n')
    owners = "".join(f'[owners.team_{team}]\nto = ["team_{team}@example.com"]\n' for team in range(TEAMS))
    (path := folder / "abreport.toml").write_text(config + MAIL + owners)
    for stored in ("reports", "history"):
        shutil.rmtree(folder / stored, ignore_errors=True)

    def cost(*arguments: object) -> timing.Cost:
        return timing.measure("-m", "pipeline", *arguments, "--config", path, folder=folder, keeps_reports=True)

    cost("run", "--since", START, "--as-of", AS_OF - timedelta(1))
    yield "the 28th night, with every page and the archive", cost("run", "--as-of", AS_OF), usual
    yield f"`send --dry-run` with {TEAMS} owners", cost("send", "--as-of", AS_OF, "--dry-run"), usual
    yield "`export` of 28 nights to Parquet", cost("export", folder / "history"), usual
    yield "`export` of 28 nights to DuckDB", cost("export", folder / "history" / "all.duckdb"), usual
    yield "`decide`", cost("decide", "test_0", "control"), usual
