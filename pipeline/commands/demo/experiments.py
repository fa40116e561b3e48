"""The demo's experiments and their true effects. Days are offsets from the last day of data, which is day 0."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Dial(StrEnum):
    """A parameter of a simulated visit that a variant can change. The values are quoted in the demo's config."""

    CART = "the chance that a visit fills a cart"
    ORDER = "the chance that a cart is ordered"
    AMOUNT = "the amount of an order"
    LOAD_TIME = "the time that a page takes to load"
    RETURN = "the number of later visits"
    SAVE = "the chance that a visit saves an item"


@dataclass(frozen=True)
class DemoExperiment:
    start: int
    end: int
    split: Mapping[str, int]
    """Each variant's weight, with the control first."""
    effects: Mapping[str, Mapping[Dial, float]] = field(default_factory=dict)
    """By variant, the true lifts."""
    ramp: tuple[int, Mapping[str, int]] | None = None
    """The first day of a second phase, and that phase's split."""
    closed: int | None = None
    """The day on which everyone went back to the control."""
    unlogged: float = 0.0
    """The share of the challenger's phones whose exposures are lost."""
    fades_to: float | None = None
    """What the lifts become once the novelty has worn off, which takes each visitor about a week."""


EXPERIMENTS = {
    "checkout": DemoExperiment(-24, 4, {"three_steps": 50, "one_page": 50}, {"one_page": {Dial.ORDER: 0.15}}),
    "free_shipping": DemoExperiment(
        -34,
        -14,
        {"none": 1, "from_50": 1, "from_80": 1},
        {"from_50": {Dial.AMOUNT: 0.03}, "from_80": {Dial.AMOUNT: 0.10}},
    ),
    "video_hero": DemoExperiment(
        -17, 10, {"photo": 50, "video": 50}, {"video": {Dial.CART: 0.06, Dial.LOAD_TIME: 0.18}}
    ),
    "recommendations": DemoExperiment(
        -20,
        14,
        {"bestsellers": 90, "personal": 10},
        {"personal": {Dial.CART: 0.03}},
        ramp=(-13, {"bestsellers": 50, "personal": 50}),
    ),
    "button_colour": DemoExperiment(-30, -10, {"blue": 50, "green": 50}),
    "search": DemoExperiment(-11, 16, {"keyword": 50, "semantic": 50}, unlogged=0.15),
    "exit_popup": DemoExperiment(-41, -14, {"off": 50, "on": 50}, {"on": {Dial.RETURN: -0.12}}, closed=-19),
    "wish_list": DemoExperiment(-34, 7, {"link": 50, "heart": 50}, {"heart": {Dial.SAVE: 0.3}}, fades_to=-0.3),
}
UNREGISTERED = {"footer_links": DemoExperiment(-16, 11, {"control": 50, "compact": 50})}
"""Flags that the config does not name, and that `[discover]` finds."""
