from tests.cases.projects import EXPERIMENT, FOUR_USERS, check, counts, events, means, night, row, units


def test_an_empty_amount_adds_nothing_and_the_unit_still_counts(project):
    result = events(project, "u1,2026-03-05 09:00:00,buy,|u3,2026-03-05 09:00:00,buy,6|u3,2026-03-05 10:00:00,buy,")
    assert means(result, "bought") == (0.5, 0.5)
    assert means(result, "spend") == (0, 3)


def test_events_count_from_the_instant_of_entry_through_the_as_of_day(project):
    result = events(project, "u1,2026-03-02 09:59:59,buy,10|u3,2026-03-02 10:00:00,buy,8|u4,2026-04-01 00:00:00,buy,99")
    assert means(result, "spend") == (0, 4)
    assert row(result, "bought").lift is None


def test_repeated_exposures_do_not_multiply_a_units_purchases(project):
    result = events(
        project,
        "u1,2026-03-05 09:00:00,buy,10|u3,2026-03-05 09:00:00,buy,20|u3,2026-03-06 09:00:00,buy,30",
        exposures=FOUR_USERS + "|u3,2026-03-03 10:00:00,b|u3,2026-03-04 10:00:00,b",
    )
    assert result.units == {"a": 2, "b": 2}
    assert means(result, "spend") == (5, 25)


def test_a_unit_stays_in_its_first_variant_and_too_many_switchers_void_the_test(project):
    result = events(
        project,
        "u5,2026-03-05 09:00:00,buy,50|u1,2026-03-05 09:00:00,buy,2",
        exposures=FOUR_USERS + "|u5,2026-03-02 10:00:00,a|u5,2026-03-03 10:00:00,b",
    )
    assert means(result, "spend") == (52 / 3, 0)
    assert (result.verdict, check(result, "several_variants").status) == ("invalid", "fail")


def test_a_unit_whose_window_is_open_waits_for_that_metric_alone(project):
    result = events(
        project,
        "u1,2026-03-09 10:00:00,buy,1|u3,2026-03-09 09:59:59,buy,1|u6,2026-03-30 10:00:00,buy,1",
        exposures=FOUR_USERS + "|u5,2026-03-29 10:00:00,a|u6,2026-03-29 10:00:00,b",
        metrics='[metrics.week]\nsource = "events"\nkind = "proportion"\nwindow = "7d"',
        experiment='secondary = ["week"]',
    )
    assert (row(result, "week").units, row(result, "bought").units) == (2, 3)
    assert means(result, "week") == (0, 0.5)
    assert means(result, "bought") == (1 / 3, 2 / 3)


def test_days_begin_in_the_projects_zone_and_times_meet_across_zones(project):
    result = events(
        project,
        "u2,2026-03-02 09:30:00,buy,1|u3,2026-03-02 10:30:00,buy,1|u4,2026-03-02 09:59:00,buy,1",
        exposures="u0,2026-03-01T14:59:00Z,a|u1,2026-03-01T15:00:00Z,a|u2,2026-03-02T01:00:00Z,a|"
        "u3,2026-03-02T01:00:00Z,b|u4,2026-03-02T03:00:00+02:00,b",
        top='timezone = "Asia/Tokyo"',
        source='timezone = "Asia/Tokyo"',
        experiment="start = 2026-03-02",
    )
    assert result.units == {"a": 2, "b": 2}
    assert means(result, "bought") == (0, 0.5)


def test_a_funnel_needs_its_steps_in_order_and_retention_ignores_an_early_return(project):
    result = events(
        project,
        "u1,2026-03-03 09:00:00,buy,1|u1,2026-03-03 10:00:00,cart,|u3,2026-03-03 08:00:00,buy,1|"
        "u3,2026-03-03 09:00:00,cart,|u3,2026-03-10 09:00:00,buy,1|u4,2026-03-09 10:00:00,view,",
        metrics="""
            [metrics.funnel]
            source = "events"
            kind = "funnel"
            steps = ["event = 'cart'", "event = 'buy'"]
            [metrics.retained]
            source = "events"
            kind = "proportion"
            after = "7d"
            window = "7d"
        """,
        experiment='secondary = ["funnel", "retained"]',
    )
    assert means(result, "funnel") == (0, 0.5)
    assert means(result, "retained") == (0, 1)


def test_a_funnel_keeps_to_its_where_and_to_a_window_that_opens_later(project):
    result = events(
        project,
        "u1,2026-03-02 11:00:00,cart,1|u1,2026-03-04 09:00:00,buy,1|u2,2026-03-04 08:00:00,cart,0|"
        "u2,2026-03-04 09:00:00,buy,1|u3,2026-03-04 08:00:00,cart,1|u3,2026-03-04 09:00:00,buy,1",
        metrics="""
            [metrics.funnel]
            source = "events"
            kind = "funnel"
            steps = ["event = 'cart'", "event = 'buy'"]
            where = "amount > 0"
            after = "1d"
            window = "7d"
        """,
        experiment='secondary = ["funnel"]',
    )
    assert means(result, "funnel") == (0, 0.5)


def test_an_order_counts_once_for_the_visitor_who_entered_first_and_robots_not_at_all(project):
    config = """
        links = [{ source = "logins", ids = ["visitor", "person"] }]
        exclude = [{ source = "visits", where = "agent = 'robot'" }]
        sources.visits = { path = "visits.csv", unit = "visitor", time = "ts" }
        sources.logins = { path = "logins.csv" }
        sources.orders = { path = "orders.csv", unit = "person", time = "ts", key = "id" }
        metrics.spend = { source = "orders", kind = "sum", value = "amount" }
    """
    result = night(
        project,
        config + EXPERIMENT.format("visits", "spend"),
        logins="visitor,person|v1,p1|v1,p1|v3,p3|v4,p1",
        orders="id,person,ts,amount|1,p1,2026-03-05,10|1,p1,2026-03-05,10|2,p3,2026-03-05,6",
        visits="visitor,ts,variant,agent|v1,2026-03-02,a,web|v2,2026-03-02,a,web|v3,2026-03-02,b,web|"
        "v4,2026-03-03,b,web|v5,2026-03-02,b,robot",
    )
    assert (result.units, result.excluded["listed"]) == ({"a": 2, "b": 2}, 1)
    assert means(result, "spend") == (5, 3)


def test_one_stray_variant_does_not_break_the_split(project):
    result = counts(project, "a,30,300|b,33,300|undefined,0,1")
    assert (result.verdict, result.excluded["unknown_variant"]) == ("inconclusive", 1)


def test_a_percentile_cap_is_taken_among_buyers(project):
    amounts = [10] * 4 + [20, 30, 40, 50, 60, 70]
    result = units(project, [0] * 96 + amounts[:4], [0] * 93 + amounts[4:] + [5000], metric='cap = "90%"')
    assert means(result, "amount") == (0.4, 3.4)
