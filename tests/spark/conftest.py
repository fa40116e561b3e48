"""All Spark tests share one session, as a caller's own, which abreport must leave running.

With ABREPORT_TEST_SPARK set to a master or a Spark Connect address, they run there instead.
"""

import os

import pytest


@pytest.fixture(scope="session")
def address(program, tmp_path_factory):
    """What engine.spark is set to."""
    address = os.environ.get("ABREPORT_TEST_SPARK", "local[2]")
    if address.startswith("sc://"):
        yield address
        return
    program("java")
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(folder),
        "spark.sql.shuffle.partitions": "2",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        # A cluster's own defaults must change nothing.
        "spark.sql.session.timeZone": "Asia/Kolkata",
        "spark.sql.ansi.enabled": "false",
    }
    if address.startswith("local"):
        # On so few rows, compiling and replanning cost far more than they save.
        settings |= {
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.codegen.factoryMode": "NO_CODEGEN",
            "spark.sql.adaptive.enabled": "false",
        }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = SparkSession.builder.master(address).config(map=settings).getOrCreate()
        yield address
        assert session.sql("select current_timezone()").first()[0] == "Asia/Kolkata"
        session.stop()
