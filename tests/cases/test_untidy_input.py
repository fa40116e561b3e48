from tests.cases.projects import EXPERIMENT, FOUR_USERS, counts, events, means, night, units


def test_a_european_spreadsheet_export_is_read_as_it_was_meant(project):
    config = """
        sources.users = { path = "users.csv" }
        metrics.amount = { source = "users", kind = "sum", value = "amount" }
    """
    rows = "\ufeffExport März;|;|Variant;Amount|A;1,5|A;2,5||B ;1.200,5|b;0,5".replace("|", "\r|")
    assert means(night(project, config + EXPERIMENT.format("users", "amount"), users=rows), "amount") == (2, 600.5)


def test_an_id_saved_as_a_float_is_the_same_id_but_leading_zeros_make_another(project):
    result = events(
        project,
        "12.0,2026-03-05,buy,4|007,2026-03-05,buy,6",
        exposures="12,2026-03-02,a|7,2026-03-02,a|007,2026-03-02,b|8,2026-03-02,b",
    )
    assert means(result, "spend") == (2, 3)


def test_dates_that_could_be_either_way_round_ask_for_a_format(project):
    result = events(project, "u1,03/05/2026,buy,4", exposures=FOUR_USERS.replace("2026-03-02 10:00:00", "03/02/2026"))
    assert result.verdict == "error"
    assert "time_format" in result.reason


def test_times_without_a_zone_that_meet_times_with_one_ask_for_the_zone(project):
    exposures = FOUR_USERS.replace(" 10:00:00", "T10:00:00Z")
    result = events(project, "u1,2026-03-02 10:30:00,buy,1", exposures=exposures, top='timezone = "Europe/Berlin"')
    assert result.verdict == "error"
    assert "timezone" in result.reason


def test_text_among_numbers_is_named_with_its_column(project, caplog):
    result = units(project, [1, 2], [3, "twelve"])
    assert (result.verdict, result.results) == ("error", ())
    assert "amount" in result.reason
    assert "twelve" in caplog.text
    assert "twelve" not in result.reason


def test_more_hits_than_units_are_named(project, caplog):
    result = counts(project, "a,10,100|b,137,100")
    assert result.verdict == "error"
    assert "137" in caplog.text
    assert "137" not in result.reason
