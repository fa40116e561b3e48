"""Spark that cannot be reached gets a message at once. None of this starts Java."""

import os
import socket
import sys
from datetime import date
from types import SimpleNamespace

import pytest

from pipeline import engines
from pipeline.config import load
from pipeline.model.errors import ConfigError, DataError
from tests.spark.test_commands import CONFIG


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_missing_extra_says_how_to_install_it(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(DataError, match=r'spark extra.*pip install .*"pyspark\[connect\]'):
        engines.start(load(project(CONFIG + '[engine]\nspark = "local[*]"')))


def test_a_table_needs_a_database_unless_spark_has_it(project):
    config = CONFIG.replace('path = "users.parquet"', 'table = "users"')
    assert load(project(config + '[engine]\nspark = "local[*]"')).sources["users"].table == "users"
    with pytest.raises(ConfigError, match="needs a `database`, or engine"):
        load(project(config))


def test_an_address_of_no_known_kind_is_a_wrong_config(project):
    with pytest.raises(ConfigError, match=r"engine\.spark.*sc://host"):
        load(project(CONFIG + '[engine]\nspark = "localhost:7077"'))


@pytest.mark.spark
def test_a_refused_setting_is_named_unless_the_numbers_do_not_depend_on_it(project):
    from pyspark.errors import AnalysisException

    from pipeline.engines.duck import connect
    from pipeline.engines.spark.engine import SparkEngine

    def start(refused, has):
        def sql(statement):
            if refused in statement:
                raise AnalysisException("[CONFIG_NOT_AVAILABLE] Configuration is not available.")
            return SimpleNamespace(collect=list)

        config = load(project(CONFIG + '[engine]\nspark = "sc://127.0.0.1"'))
        with connect(config) as duck:
            SparkEngine(config, duck, SimpleNamespace(sql=sql, conf={f"spark.sql.{refused}": has}))

    start("constraintPropagation.enabled", "true")
    start("ansi.enabled", "true")
    with pytest.raises(DataError, match=r"Spark refuses a setting.*ansi.enabled = true"):
        start("ansi.enabled", "false")


@pytest.mark.spark
@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("local[*]", "Spark needs Java 17 or later, and there is none in JAVA_HOME"),
        ("spark://127.0.0.1:{}", "No Spark master answers at 127.0.0.1:{}: Connection refused"),
        ("sc://127.0.0.1:{}/;token=secret", "No Spark Connect server answers at 127.0.0.1:{}: Connection refused"),
    ],
)
def test_what_is_missing_is_named(project, abreport, tmp_path, closed_port, address, message):
    project(CONFIG + f'[engine]\nspark = "{address.format(closed_port)}"')
    done = abreport("sql", "test", "--as-of", date(2026, 3, 8), env=os.environ | {"JAVA_HOME": str(tmp_path)})
    assert done.returncode == 1
    assert done.stderr.startswith(f"abreport: {message.format(closed_port)}")
    assert "secret" not in done.stderr
