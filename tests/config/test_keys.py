from datetime import date, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.config import Cap, Config, Experiment, Metric, Source, load
from pipeline.config.faults import toml_value
from pipeline.model.errors import ConfigError
from tests.config.samples import COUNTS, EVENTS, UNITS, changed

X, M = "experiments.test.", "metrics.spend."
SPLIT = X + "split = { old = 1, new = 1 }; "
PHASE = X + "phases = [{ from = 2026-03-08, split = { old = 1, new = 9 } }]; "
RATIO = 'metrics.r = { kind = "ratio", numerator = "spend", denominator = "bought" %s }; ' + X + 'primary = "r"; '
FUNNEL = 'metrics.bought.kind = "funnel"; metrics.bought.steps = ["a", "b"]; '


def refusal(project, config, changes):
    with pytest.raises(ConfigError) as caught:
        load(project(changed(config, changes)))
    assert "abreport.toml: " in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        (M + 'beter = "lower"', 'metrics.spend.beter: there is no such key; did you mean "better"?'),
        ('metric.x.kind = "sum"', 'did you mean "metrics"?'),
        (X + "phases = [{ form = 2026-03-08, split = { a = 1, b = 1 } }]", "phases[1].form: there is no such key; did"),
        (X + 'window = "7d"', "belongs in [metrics.NAME]"),
        (X + "exclude = []", "above the first [heading]"),
        (X + 'control = "-"', "experiments.test.control: missing; add it"),
        (X + 'primary = "bougth"', 'primary = "bougth": there is no such metric; did you mean "bought"?'),
        (X + 'guardrails = ["zzz"]', "choose from bought, spend"),
        (M + 'source = "event"', 'did you mean "events"?'),
        ('exclude = [{ source = "staff" }]', 'exclude[1].source = "staff": there is no such source'),
        ('links = [{ source = "events", ids = ["user", "visitor"] }]', 'links[1].ids[2] = "visitor"'),
        ('links = [{ source = "events", ids = ["user", "User"] }]', "two different columns"),
        ('links = [{ source = "events", ids = ["user"] }]', "too short"),
        ('sources.Seen.path = "x.csv"', "only in case"),
        ('timezone = "Europe/Berln"', '"Europe/Berlin"'),
        ('timezone = "New York"', '"America/New_York"'),
        ('timezone = "localtime"', "name of a time zone"),
        ('timezone = "../x"', "name of a time zone"),
        ('engine.memory = "2"', '"1.5GB"'),
        (M + 'kind = "median"', 'kind = "median": write "proportion", "count"'),
        (M + "margin = 5", "margin = 5: write a percentage"),
        (M + "margin = 0.05", "write a percentage"),
        (M + 'margin = "-5%"', "without the minus sign"),
        (M + "window = 7", "window = 7: write a length of time"),
        (M + 'window = "0d"', "above 0"),
        (M + 'window = "3m"', 'write "3min" or "90d"'),
        (M + 'window = "99999999999d"', "limit is 3,650 days"),
        (M + 'after = "1d"', "how long it stays open"),
        (M + "cap = nan", "cap = nan: write a number above 0"),
        (M + "cap = true", "write a number above 0"),
        (M + 'cap = "1%"', '"99.9%"'),
        (M + 'cap = "100%"', '"99.9%"'),
        (M + 'value = "-"', "a sum needs this key"),
        (M + 'where = " "', "empty"),
        (M + "q = 0.5", "change `kind` to quantile"),
        (M + 'kind = "count"', "a count has no such key"),
        (M + 'kind = "quantile"; ' + M + "q = 90", "between 0 and 1"),
        (M + "prior = [1, 1]", "[m, p, a, b]"),
        (M + "prior = [1, 1, 1, inf]", "finite"),
        (M + "prior = [1, 1, 1, 1]; " + M + 'lookback = "7d"', "takes no prior"),
        ("metrics.bought.prior = [1, -1]", "Beta prior"),
        (SPLIT + PHASE + "metrics.bought.prior = [1, 1]", "has `phases`"),
        ("metrics.bought.cap = 3", "change `kind` to count or sum"),
        ('metrics.bought.value = "amount"', "use `where`"),
        (FUNNEL + 'metrics.bought.lookback = "7d"', "a funnel takes no length"),
        (FUNNEL + RATIO % ', lookback = "7d"', "denominator is a funnel"),
        (RATIO % ', window = "7d"', "set this on its numerator and denominator"),
        (RATIO % "" + M + 'kind = "quantile"; ' + M + "q = 0.5", "that is a quantile"),
        (X + 'guardrails = ["bought"]', "one role"),
        (X + 'segments = ["Arm"]', "the variant's column"),
        (X + f"segments = {list('abcdefghijklm')}", "the limit is 12"),
        (X + f"split = {toml_value({f'v{n}': 1 for n in range(51)})}", "the limit is 50"),
        (X + "split = { olde = 1, new = 1 }", 'control = "old": there is no such variant in `split`; did you mean'),
        (X + "split = { old = 1, new = 0 }", "at least two variants need a weight above 0"),
        (X + "split = { old = 1, new = nan }", "finite"),
        (X + "split = { old = 1, OLD = 1 }", "one variant"),
        (X + "split = { old = 1 }", "at least one challenger"),
        (SPLIT + X + 'titles = { neu = "New" }', 'did you mean "new"?'),
        (SPLIT + X + 'decision = { on = 2026-03-01, variant = "neww" }', 'did you mean "new"?'),
        (PHASE, "add the split that it began with"),
        (SPLIT + PHASE.replace("old", "other"), "give the control"),
        (SPLIT + PHASE + X + "start = 2026-03-08", "write a day after 2026-03-08"),
        (SPLIT + PHASE + X + "end = 2026-03-07", "no unit enters after `end`"),
        (X + "start = 2026-03-08; " + X + "end = 2026-03-07", "end = 2026-03-07: that is before `start`"),
        (X + 'start = "01/02/2026"', "year, month and day"),
        (X + "start = 0", "year, month and day"),
        (X + "start = 2026-03-08T14:00:00", "write 2026-03-08"),
        (X + "end = 9999-12-31", "from 1970 to 2199"),
        (X + "min_days = true", "whole number"),
        (X + "min_days = -1", "at least 0"),
        ('sources.seen.path = "data\\new.csv"', "with / in place of"),
    ],
)
def test_a_slip_is_refused_with_its_key_and_the_fix(project, changes, says):
    assert says in refusal(project, EVENTS, changes)


@pytest.mark.parametrize(
    ("config", "changes", "says"),
    [
        (EVENTS, 'sources.seen.unit = "-"', "sources.seen.unit: rows with a `time` are events"),
        (EVENTS, 'sources.events.unit = "-"', "events has no `unit`"),
        (EVENTS, 'sources.events.time = "-"; ' + M + 'window = "7d"', "events has no `time`"),
        (EVENTS, 'sources.seen.time = "-"; ' + RATIO % ', lookback = "7d"', 'r.lookback = "7d": this needs times'),
        (EVENTS, 'exclude = { source = "seen" }', "every unit of test would be left out"),
        (UNITS, M + 'window = "7d"', "seen has no `time`"),
        (UNITS, FUNNEL, "seen has no `time`"),
        (UNITS, SPLIT + PHASE, "phases go by the day of entry"),
        (UNITS, X + 'segments = "events.country"', "seen has no `unit`"),
        (UNITS, 'exclude = { source = "events" }', "seen has no `unit`"),
        (COUNTS, M + 'kind = "sum"', "support only proportions"),
        (COUNTS, M + 'value = "-"', "name the column of hits"),
        (COUNTS, 'sources.seen.time = "day"; ' + M + 'window = "7d"', "holds counts"),
        (COUNTS, X + 'segments = "events.country"', "holds counts"),
        (COUNTS, M + 'source = "events"; ' + M + 'value = "-"', "holds counts"),
    ],
    ids=lambda value: value[:40].strip(),
)
def test_a_feature_that_the_shape_cannot_support_says_so(project, config, changes, says):
    assert says in refusal(project, config, changes)


@pytest.mark.parametrize(
    ("config", "changes", "shape"),
    [
        (EVENTS, SPLIT + PHASE + FUNNEL + RATIO % "", "events"),
        (EVENTS, 'sources.events.time = "-"', "events"),
        (EVENTS, 'sources.seen.time = "-"', "events"),
        (UNITS, RATIO % "" + M + 'cap = "99%"; exclude = { source = "seen", where = "bot" }', "units"),
        (COUNTS, SPLIT + PHASE + 'sources.seen.time = "day"; ' + X + 'segments = ["device"]', "counts"),
    ],
    ids=lambda value: value[:40].strip(),
)
def test_each_shape_takes_the_features_that_it_supports(project, config, changes, shape):
    assert load(project(changed(config, changes))).shape("test") == shape


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        (M + "window", '"2 Weeks"', timedelta(days=14)),
        (M + "window", '"1,5h"', timedelta(minutes=90)),
        (M + "window", '"30m"', timedelta(minutes=30)),
        (M + "margin", '"0,5 %"', 0.005),
        (M + "margin", "0", 0),
        (M + "cap", '"99.9%"', Cap(percentile=0.999)),
        (M + "cap", '"500"', Cap(limit=500)),
        (M + "better", '"Lower"', "lower"),
        (X + "start", '"2026-03-01"', date(2026, 3, 1)),
        (X + "control", "0", "0"),
        (X + "control", "false", "false"),
        (X + "secondary", '"spend"', ("spend",)),
        (X + "min_days", '"14"', 14),
        (X + "break_even", '"−1%"', -0.01),
        (X + "split", '{ old = "90%", new = "10%" }', {"old": 0.9, "new": 0.1}),
    ],
)
def test_values_are_understood_as_people_type_them(project, key, typed, value):
    table, name, key_name = key.split(".")
    assert getattr(getattr(load(project(changed(EVENTS, f"{key} = {typed}"))), table)[name], key_name) == value


def test_a_variant_has_one_spelling_however_each_key_writes_it(project):
    changes = PHASE + X + "split = { Old = 1, New = 1 }; " + X + 'decision = { on = 2026-04-01, variant = " NEW" }'
    experiment = load(project(changed(EVENTS, changes))).experiments["test"]
    assert (experiment.control, experiment.decision.variant, experiment.weighted) == ("Old", "New", ["Old", "New"])


@pytest.mark.parametrize(
    ("own", "parts", "days"),
    [
        (', lookback = "7d"', M + 'lookback = "3d"', [7, 7]),
        ("", M + 'lookback = "3d"; metrics.bought.lookback = "5d"', [3, 5]),
        ("", M + 'lookback = "3d"', [None, None]),
    ],
)
def test_both_parts_of_a_ratio_look_back_or_neither(project, own, parts, days):
    config = load(project(changed(EVENTS, RATIO % own + parts)))
    assert [part.lookback and part.lookback.days for part in config.parts("r")] == days


def test_a_link_applies_between_its_two_ids_and_a_dotted_segment_prefers_a_source(project):
    changes = 'sources.events.unit = "Account"; links = { source = "events", ids = ["account", "user"] }'
    config = load(project(changed(EVENTS, changes)))
    assert config.link("seen", "events").ids == ("user", "account")
    assert config.link("seen", "seen") is None
    assert config.segment("test", "events.plan") == ("events", "plan")
    assert config.segment("test", "context.os") == ("seen", "context.os")


def test_every_fault_is_listed_at_once_and_a_misspelt_key_only_once(project):
    lines = refusal(project, EVENTS, X + 'control = "-"; ' + X + 'controll = "a"; ' + M + "margin = 5").splitlines()
    assert len(lines) == 2


KEYS = [
    *Config.model_fields,
    *(f"sources.seen.{key}" for key in Source.model_fields),
    *(M + key for key in Metric.model_fields),
    *(X + key for key in Experiment.model_fields),
]
SCALARS = st.one_of(st.text("ab7d%. \0", max_size=4), st.integers(), st.floats(), st.booleans(), st.dates(), st.times())
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("source"), inner))


@settings(max_examples=500, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(KEYS), VALUES)
def test_any_value_of_any_key_is_taken_or_refused_without_a_crash(project, key, value):
    try:
        assert isinstance(load(project(changed(EVENTS, f"{key} = {toml_value(value)}"))), Config)
    except ConfigError as error:
        assert "abreport.toml: " in str(error)
