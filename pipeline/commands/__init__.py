"""A module or package for each command. They do not import each other.

`plan`, `audit` and `send` are commands too, at their documented paths: pipeline.planning, .audit and .mail.
"""

from pipeline.model.results import Displayable, ExperimentResult, Night


def _as_html(result: ExperimentResult | Night) -> str:
    # Imported on first use, so that a run that writes no page does not wait for the templates.
    from pipeline.report import notebook

    return notebook.night_html(result) if isinstance(result, Night) else notebook.experiment_html(result)


Displayable.render_html = _as_html
