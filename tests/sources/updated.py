"""A database's table with `updated`, on any kind of database."""

from pipeline.sources.stage import sources

ROWS = ", ".join(
    f"({day * 10 + n}, '2026-03-0{day} 10:0{n}:00', '{('old', 'new')[n % 2]}', 'buy', {n}.5, 1)"
    for day in (1, 2, 3)
    for n in range(4)
)


def assert_only_changed_days_are_fetched(shop, monkeypatch, database, execute):
    execute("create table versioned (id int, ts timestamp null, arm text, event text, amount float, version int)")
    execute(f"insert into versioned values {ROWS}, (99, null, 'old', 'buy', 1.5, 1)")
    shop.edit('path = "events"', f'database = "{database}"\ntable = "versioned"\nupdated = "version"')
    fetched, read = [], sources.read_database
    monkeypatch.setattr(sources, "read_database", lambda *given: fetched.append(given[3].days) or read(*given))
    assert len(shop.night()["rows"]) == 13
    for statement, days in [
        ("update versioned set version = 1 where id = 0", []),
        ("update versioned set amount = 70.5, version = 2 where id = 21", [("2026-03-02",)]),
        ("insert into versioned values (40, '2026-03-04 23:59:59', 'old', 'buy', 2.5, 1)", [("2026-03-04",)]),
        ("delete from versioned where id = 31", [("2026-03-03",)]),
        ("update versioned set ts = '2026-03-04 10:00:00', version = 3 where id = 20", [("2026-03-02", "2026-03-04")]),
    ]:
        execute(statement)
        fetched.clear()
        assert shop.night() == shop.night_without_cache(), statement
        assert fetched == days, statement
    assert "70.5" in {row["amount"] for row in shop.night()["rows"]}
