"""abreport check"""

import typer

from pipeline.cli.options import DEFAULT_CONFIG, AsOf, ConfigFile
from pipeline.cli.progress import progress


def check(config: ConfigFile = DEFAULT_CONFIG, as_of: AsOf = None) -> None:
    """Hold the config against the data, and say what was found."""
    from pipeline.commands import check as command

    with progress() as step:
        sections = command.check(config, as_of, step)
    command.print_findings(sections)
    raise typer.Exit(any(finding.level == "error" for findings in sections.values() for finding in findings))
