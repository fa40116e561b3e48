"""[lift_priors.NAME]: how large a company's lifts are, as `abreport learn` prints it."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from pipeline.config.values import Day, Section, or_percent

DEFAULT = "default"
LEAST_WEIGHT = 0.001

_SIZES = 6


def _share_below_one(share: float) -> float:
    if not 0 <= share < 1:
        raise ValueError('write a share from "0%" to under "100%"')
    return share


def _valid_weights(weights: tuple[float, ...]) -> tuple[float, ...]:
    if len(weights) != _SIZES:
        raise ValueError("write six weights, for lifts of about 0.3%, 1%, 3%, 10%, 30% and 100%")
    if min(weights) < LEAST_WEIGHT:
        raise ValueError(f"each weight is at least {LEAST_WEIGHT}, or a lift of that size could never be believed")
    if abs(sum(weights) - 1) > 0.02:
        raise ValueError(f"the weights add up to {sum(weights):g}; make them add up to 1")
    return weights


_Share = Annotated[float, BeforeValidator(or_percent), WithJsonSchema({"type": ["number", "string"]})]


class OwnPrior(Section):
    """How large lifts are, as `abreport learn` prints it."""

    start: Day | None = Field(None, alias="from")
    """Experiments whose `start` is this day or later use it, until another prior's `from`."""
    no_effect: Annotated[_Share, AfterValidator(_share_below_one)]
    """The share of challengers that change nothing."""
    weights: Annotated[tuple[_Share, ...], AfterValidator(_valid_weights)]
    """Of the rest, the shares with lifts of about 0.3%, 1%, 3%, 10%, 30% and 100%."""
