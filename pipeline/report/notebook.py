"""The HTML by which a result displays as its report in a notebook."""

from pipeline.model.results import ExperimentResult, Night
from pipeline.report.digest import Entry, digest, entry
from pipeline.report.rendering.environment import Templates
from pipeline.report.sections import sections


def experiment_html(experiment: ExperimentResult) -> str:
    templates = Templates()
    page = _page(templates, entry(experiment))
    return templates.render("notebook.html", title=experiment.title, page=page, folded=[])


def night_html(night: Night) -> str:
    """Render the digest, with each experiment's page folded below it."""
    templates, view = Templates(), digest(night)
    page = templates.render("digest.html", digest=view, linked=False, framed=True)
    folded = [(each.title, _page(templates, each)) for each in view.entries]
    return templates.render("notebook.html", title=view.tally, page=page, folded=folded)


def _page(templates: Templates, view: Entry) -> str:
    return templates.render("experiment.html", entry=view, sections=sections(view.experiment), night=None, framed=True)
