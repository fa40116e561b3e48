"""The parts of a lift, against pandas on the same rows."""

import numpy as np
import pandas as pd
import pytest

import pipeline
from pipeline.analysis.measurement.explanations import lift_parts
from pipeline.model.aggregates import OUTCOMES, Moments
from pipeline.model.results import MetricFacts
from pipeline.report.digest import entry
from tests.questions.visitors import START, days, night, people, visits

END = "end = 2026-03-14\n"


def shop(seed=0, n=3000):
    random = np.random.default_rng(seed)
    entered = people(random, n, 14)
    rows = visits(random, entered, random.gamma(1, 0.6, n) * np.where(entered.variant == "new", 1.3, 1), 0, 20)
    return entered, rows.assign(event=random.choice(list("abc"), len(rows)), amount=random.gamma(2, 20, len(rows)))


def funnel_totals(rows, steps):
    """Whether each unit reached each step. No two rows of a unit share a time."""
    reached, at = [], pd.Series(START - days(1), rows.id.unique())
    for step in steps:
        later = rows[rows.event.isin(step) & (rows.ts > rows.id.map(at))]
        at = later.groupby("id").ts.min().reindex(at.index)
        reached.append(at.notna())
    return reached


def sum_totals(rows, cap=np.inf):
    units = rows[rows.event == "a"].groupby("id").amount
    return [units.size() > 0, units.size(), units.sum().clip(upper=cap)]


CASES = {
    "sum": ('kind = "sum", value = "amount", where = "event = \'a\'"', sum_totals),
    "capped": ('kind = "sum", value = "amount", where = "event = \'a\'", cap = 90', lambda rows: sum_totals(rows, 90)),
    "count": ('kind = "count", where = "event = \'a\'"', lambda rows: sum_totals(rows)[:2]),
    "funnel": (
        """kind = "funnel", steps = ["event = 'a'", "event = 'b'", "event = 'c'"]""",
        lambda rows: funnel_totals(rows, [["a"], ["b"], ["c"]]),
    ),
    "overlapping steps": (
        """kind = "funnel", steps = ["event <> 'c'", "event = 'b'", "event <> 'b'"]""",
        lambda rows: funnel_totals(rows, [["a", "b"], ["b"], ["a", "c"]]),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_parts_agree_with_pandas_and_multiply_to_the_lift(tmp_path, case):
    (keys, totals_of), (entered, rows) = CASES[case], shop()
    # On this night the last entrants' windows are still open.
    [row] = night(tmp_path, entered, rows, f'{keys}, window = "3d"', END, "2026-03-14")["test"].results
    closed = entered[entered.ts + days(3) <= pd.Timestamp("2026-03-15")].set_index("id")
    totals = [total.astype(float).reindex(closed.index).fillna(0) for total in totals_of(rows[rows.age.between(0, 3)])]
    for part, total, before in zip(row.parts, totals, [pd.Series(1.0, closed.index), *totals], strict=False):
        ratios, variance = [], 0
        for arm in (closed.variant == "old", closed.variant == "new"):
            ratios.append(total[arm].sum() / before[arm].sum())
            variance += (total - ratios[-1] * before)[arm].var() * arm.sum() / total[arm].sum() ** 2
        assert (part.control_mean, part.mean) == pytest.approx(ratios)
        assert np.log((1 + part.lift_high) / (1 + part.lift_low)) == pytest.approx(3.92 * variance**0.5, rel=0.02)
    assert len(row.parts) == len(totals)
    assert np.prod([1 + part.lift for part in row.parts]) == pytest.approx(1 + row.lift)


def test_under_a_ramp_the_parts_are_compared_within_each_phase(tmp_path):
    entered, rows = shop(n=6000)
    is_early = entered.ts < pd.Timestamp("2026-03-08")
    entered = entered[~(is_early & (entered.variant == "new") & (entered.id % 4 > 0))]
    rows = rows.assign(amount=np.where(rows.id.map(is_early), 100.0, 10.0))
    keys = END + "split = { old = 4, new = 1 }\nphases = [{ from = 2026-03-08, split = { old = 1, new = 1 } }]"
    result = night(tmp_path, entered, rows, 'kind = "sum", value = "amount", window = "3d"', keys, "2026-03-17")["test"]
    [row] = result.results
    assert row.mean < row.control_mean and row.parts[-1].lift_low < 0 < row.parts[-1].lift_high
    assert np.prod([1 + part.lift for part in row.parts]) == pytest.approx(1 + row.lift)
    assert [phase.split["old"] for phase in result.phases] == [0.8, 0.5]


def test_with_one_row_a_unit_the_buyers_are_those_with_an_amount():
    spend = np.r_[np.tile([0, 0, 0, 40, 60], 400), np.tile([0, 0, 30, 45, 60], 400)]
    frame = pd.DataFrame({"group": np.repeat(["old", "new"], 2000), "spend": spend})
    result = pipeline.analyse(frame, variant="group", control="old", metrics=["spend"])
    assert [part.lift for part in result.results[0].parts] == pytest.approx([0.5, 0, -0.1])
    assert entry(result).sentence.endswith(
        "The change comes from the share of users with amounts (+50.0%), against the average value of amounts (−10.0%)."
    )


def test_intervals_of_parts_cover_the_truth():
    random, facts = np.random.default_rng(1), MetricFacts(name="m", title="m", role="primary", kind="count")

    def arm(chance, more):
        has_any = random.random(1000) < chance
        totals = np.array([np.ones(1000), has_any, has_any * (1 + random.poisson(more, 1000))])
        pairs = np.array([totals[[1, 0]], totals[[2, 1]]])
        scatter = np.array([np.cov(pair) * 999 for pair in pairs])
        return Moments(OUTCOMES, np.full((2, 1), 1000.0), pairs.mean(-1)[:, None], scatter[:, None])

    runs = [zip(lift_parts(facts, arm(0.2, 1), arm(0.3, 1.4)), (0.5, 0.2), strict=True) for _ in range(600)]
    covered = np.mean([[part.lift_low < true < part.lift_high for part, true in run] for run in runs], 0)
    assert covered == pytest.approx([0.95, 0.95], abs=0.025)
