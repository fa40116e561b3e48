"""An error's public text has no cell, no source's own SQL and no absolute path. Neither text has a secret."""

import pytest

from pipeline.config import Config, load
from pipeline.engines import Step, start
from pipeline.model.errors import ConfigError, DataError
from pipeline.model.table import Needs

CELL = "ada@example.com"
FAULTS = {
    "a cell": ({"a.csv": f"id,n\n1,2\n2,{CELL}\n"}, {}),
    "a short row": ({"a.csv": f"id,n\n1,2\n{CELL}\n3,4\n"}, {}),
    "a long row": ({"a.csv": f"id,n\n1,2\n3,4\n2,3,{CELL}\n"}, {}),
    "no header": ({"a.csv": f"{CELL},x\nb,y\n"}, {}),
    "a line of JSON": ({"a.json": f'{{"n": 1}}\n{{"id": "{CELL}"'}, {}),
    "typed text": ({"a.parquet": f"select '{CELL}' as n"}, {}),
    "a cast in sql": ({}, {"sql": f"select cast(x as int) as n from (values ('{CELL}')) t(x)"}),
    "a function in sql": ({}, {"sql": f"select year(strptime(x, '%Y')) as n from (values ('{CELL}')) t(x)"}),
    "a slip in sql": ({}, {"sql": f"select md5(1 '{CELL}') as n"}),
    "wrong types in sql": ({}, {"sql": f"select sum('{CELL}' || x) as n from range(3) t(x)"}),
    "an input of sql": ({"a.csv": f"id,n\n1,2\n{CELL}\n"}, {"sql": "from a", "others": {"a": {"path": "a.csv"}}}),
    "no file": ({}, {"path": "none.csv"}),
    "no database": ({}, {"database": "none.duckdb", "table": "a"}),
    "a damaged file": ({"a.parquet": b"PAR1" + b"\0" * 20}, {}),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_public_text_of_an_error_is_fit_for_a_page(read, tmp_path, fault):
    files, keys = FAULTS[fault]
    with pytest.raises(DataError) as refusal:
        read(files, **keys).numbers("n")
    assert CELL not in refusal.value.public
    assert tmp_path.name not in refusal.value.public


def test_the_log_has_the_cell_and_the_page_has_its_place(read, tmp_path):
    files = {"my data/a.csv": f"id,n\n1,2\n2,{CELL}\n"}
    with pytest.raises(DataError, match=CELL) as refusal:
        read(files, path=str(tmp_path / "my data/a.csv")).numbers("n")
    assert refusal.value.public.startswith("my data/a.csv, line 3: column 'n' has a value that is not a number.")


def test_a_row_that_fails_in_a_step_is_not_public(tmp_path):
    config = Config.model_validate({"sources": {"rows": {"sql": f"select '{CELL}' as n"}}})
    with start(config) as engine, pytest.raises(DataError, match=CELL) as refusal:
        table = engine.open("rows", Needs())
        engine.make(Step("numbers", f"select cast(n as int) as n from {table.relation}"))
    assert CELL not in refusal.value.public


@pytest.mark.parametrize(
    "statement",
    [
        "creat secret lake (type s3, secret 'hunter2')",
        "create secret lake (type s3 secret 'hunter2')",
        "create secret lake (type s3, key_id 'a' 'hunter2')",
        "create secret lake (type s3, secret 'hunter2)",
        "set threads = hunter2",
        "set threads = 'wJal/hunter2+K7'",
        "attach 'none/host=db password=hunter2' as shop (read_only)",
        "hunter2",
    ],
)
def test_a_mistyped_setup_keeps_its_secret(statement):
    config = Config.model_validate({"engine": {"setup": ["select 1", statement]}})
    with pytest.raises(DataError, match=r"engine.setup failed, at statement 2") as refusal, start(config):
        pass
    assert "hunter2" not in str(refusal.value) + refusal.value.public


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:hunter2@db/shop",
        "mysql+pymysql://db/shop?pwd=hunter2",
        "host=db password=hunter2",
        "me:hunter2@db/shop",
    ],
)
def test_a_databases_address_in_path_is_refused_and_not_repeated(project, address):
    with pytest.raises(ConfigError, match="write it as `database`") as refusal:
        load(project(f'[sources.rows]\npath = "{address}"'))
    assert "hunter2" not in str(refusal.value)


def test_nor_is_an_address_of_an_unknown_kind_repeated(read):
    with pytest.raises(DataError, match="goes in `database`") as refusal:
        read(path="exasol://me:hunter2@db/shop").open()
    assert "hunter2" not in str(refusal.value) + refusal.value.public
