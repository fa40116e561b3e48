import os
import re
from datetime import date

import pytest

import pipeline
from pipeline.commands.check import check
from pipeline.config import load
from tests.config.samples import COUNTS, EVENTS, changed

FILES = {
    "seen.csv": "user,ts,arm\n1,2026-03-01,old\n2,2026-03-02,old\n3,2026-03-02,new\n4,2026-03-03,new\n4,2026-03-04,new",
    "events.csv": "user,ts,event,amount\n1,2026-03-04,Buy,2.5\n3,2026-03-05,Buy,4\n9,2026-03-05,view,",
}
ENDED = changed(EVENTS, "experiments.test.end = 2026-03-04")


def found(path, level, as_of=date(2026, 3, 5)):
    sections = check(load(path), as_of)
    return "\n".join(each.text for findings in sections.values() for each in findings if each.level == level)


def test_check_says_what_each_source_holds_and_who_entered(project, abreport, tmp_path):
    project(ENDED, FILES)
    done = abreport("check", "--as-of", "2026-03-04")
    assert done.returncode == 0
    for line in (
        "seen.csv has 5 rows of 4 units, from 2026-03-01 to 2026-03-04.",
        "ts (date), event (text), amount (number)",
        "Units: old (control) 2, new 2",
        "events has rows for 2 of its 4 exposed ids.",
        "The config fits the data.",
    ):
        assert line in done.stdout
    assert not (tmp_path / "reports").exists()


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ("metrics.bought.where = \"event = 'by'\"", "No row matches \"event = 'by'\" (metrics.bought)"),
        ('exclude = [{ source = "events", where = "amount > 99" }]', "(exclude[1])"),
        ("experiments.test.start = 2026-03-04; experiments.test.where = \"arm = 'x'\"", "No unit has entered"),
        ('sources.events.unit = "event"', "rows for 0 of its 4"),
        ('experiments.test.secondary = []; experiments.test.guardrails = ["spend"]', "spend has no `margin`"),
        ('experiments.test.end = "-"', "no `end`"),
    ],
)
def test_check_warns_of_what_would_run_and_mislead(project, changes, says):
    assert says in found(project(changed(ENDED, changes), FILES), "warning")


def test_data_that_cannot_be_read_is_an_error_and_the_rest_is_still_checked(project, abreport):
    project(ENDED, {"seen.csv": FILES["seen.csv"]})
    done = abreport("check")
    assert done.returncode == 1
    assert "events.csv: no such file" in done.stdout
    assert "seen.csv has 5 rows" in done.stdout


def test_a_margin_is_called_unprovable_only_where_the_verdict_would_bear_that_out(project):
    def config(margin):
        changes = (
            f'sources.seen.time = "day"; metrics.spend.margin = "{margin}"; experiments.test.end = 2026-03-20; '
            'experiments.test.secondary = []; experiments.test.guardrails = ["spend"]'
        )
        rows = "".join(f"2026-03-{day:02},old,1000,100,50\n2026-03-{day:02},new,1000,150,50\n" for day in range(1, 21))
        return project(changed(COUNTS, changes), {"seen.csv": "day,arm,views,clicks,amount\n" + rows})

    advised = re.search(r"margin of (\S+) would be proven", found(config("8%"), "warning"))[1]
    assert pipeline.run(config("8%"), "2026-03-20", formats=["json"])["test"].verdict == "inconclusive"
    for margin in ("10%", advised):
        assert found(config(margin), "warning") == ""
        assert pipeline.run(config(margin), "2026-03-20", formats=["json"])["test"].verdict == "ship"


@pytest.mark.parametrize(("typed", "offered"), [("che", "check"), ("init --var", "--variant")])
def test_the_shell_completes_commands_and_options(abreport, typed, offered):
    asking = {"_ABREPORT_COMPLETE": "complete_bash", "COMP_WORDS": f"abreport {typed}"}
    done = abreport(env=os.environ | asking | {"COMP_CWORD": str(len(typed.split()))})
    assert done.stdout.split() == [offered]


@pytest.mark.parametrize(
    ("changes", "events", "says"),
    [
        ("", "user,ts,event,amount\n1,2026-03-04,Buy,2\n,2026-03-05,Buy,4", "1 row (50.0%) without a user"),
        ('sources.events.unit = "account"', "account,ts,event,amount\n1,2026-03-04,Buy,2", 'ids = ["user", "account"]'),
        ('metrics.spend.better = "lower"', "user,ts,event,amount\n1,2026-03-04,Buy,-2", 'value = "-(amount)"'),
        ('experiments.test.accept = { jumps = "Known." }', FILES["events.csv"], "Did you mean “jump”?"),
    ],
)
def test_check_warns_of_ids_and_signs_that_would_mislead(project, changes, events, says):
    config = changed(ENDED, changes) if changes else ENDED
    assert says in found(project(config, FILES | {"events.csv": events}), "warning")


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        (
            'experiments.test.trigger = { source = "events", where = "event = \'cart\'" }',
            ["No row matches \"event = 'cart'\" (experiments.test.trigger)", "Look at `where`, `trigger`"],
        ),
        ('exclude = [{ source = "staff" }]', ["staff has rows for 0 of its 4 exposed ids. Compare"]),
        ('metrics.spend.value = "event"', ["metrics.spend cannot be read", "line 2: column 'event' has 'Buy'"]),
        ('metrics.spend.value = "1 / (amount - 4)"', ["metrics.spend cannot be read", "cannot be added up"]),
        ("metrics.spend.where = \"event = 'view'\"", ['No row of metrics.spend has a value for "amount"']),
    ],
)
def test_check_looks_at_triggers_exclusions_and_secondary_metrics(project, changes, says):
    config = changed(ENDED, f'sources.staff = {{ path = "staff.csv", unit = "user", time = "ts" }}; {changes}')
    path = project(config, FILES | {"staff.csv": "user,ts\nU1,2026-03-04"})
    warnings = found(path, "warning")
    assert [each for each in says if each not in warnings] == [] and found(path, "error") == ""


def test_the_health_checks_see_a_source_that_only_a_secondary_metric_reads(project):
    orders = 'sources.orders = { path = "orders.csv", unit = "user", time = "ts" }; metrics.spend.source = "orders"'
    path = project(changed(ENDED, orders), FILES | {"orders.csv": "user,ts,amount\n1,2026-03-04,2\n1,,3"})
    assert "The time is empty in 1 row of the source “orders”" in found(path, "warning")
