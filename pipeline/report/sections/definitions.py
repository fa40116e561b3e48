"""Each metric's definition in words, and the priors."""

from pipeline.report.blocks import Block, Facts, Heading, Section
from pipeline.results import ExperimentResult
from pipeline.wording import definitions


def section(experiment: ExperimentResult) -> Section:
    blocks: list[Block] = []
    if experiment.shape != "typed" and experiment.metrics:
        defined = [(metric.title, definitions.metric(metric, experiment.shape)) for metric in experiment.metrics]
        blocks += [Heading("Metrics"), Facts(defined, prose=True)]
    if experiment.results:
        posteriors = {
            row.metric: row.posterior or row.control_posterior for row in experiment.results if not row.segment
        }
        priors = [
            (metric.title, definitions.prior(metric.prior))
            for metric in experiment.metrics
            if metric.prior or posteriors.get(metric.name)
        ]
        if experiment.verdict and experiment.lift_prior:
            priors.append(("Headline Bayes factor", definitions.headline_prior(experiment.lift_prior)))
        blocks += [Heading("Priors"), Facts(priors, prose=True)]
    return Section("definitions", "Definitions", blocks)
