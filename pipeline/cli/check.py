"""abreport check"""

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile
from pipeline.cli.progress import progress


def check(config: ConfigFile = DEFAULT_CONFIG, as_of: AsOf = None) -> None:
    """Hold the config against the data, and say what was found."""
    from pipeline.config import load
    from pipeline.history.days import day
    from pipeline.onboarding import checkup
    from pipeline.onboarding.terminal import print_findings
    from pipeline.wording.numbers import count

    project = load(config)
    with progress() as step:
        sections = checkup.check(project, day(as_of, project), step)
    levels = [finding.level for findings in sections.values() for finding in findings]
    errors, warnings = levels.count("error"), levels.count("warning")
    tally = f"{count(errors, 'error')}, {count(warnings, 'warning')}."
    print_findings(sections, tally if errors or warnings else "The config fits the data.")
    raise typer.Exit(1 if errors else 0)
