"""Starts or connects to a Spark session of our own, which prints nothing and leaves no files behind."""

import logging
import os
import re
import shutil
import signal
import socket
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import cast

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.logger import PySparkLogger
from pyspark.sql import SparkSession

from pipeline.config import Config
from pipeline.model.errors import ConfigError, DataError

SPARK_ERRORS = (PySparkException, Py4JError, ConnectionError)
"""Every exception that a call to Spark can raise."""
_CONNECT_PORT = 15002
_SECONDS_TO_ANSWER = 10
_SECONDS_FOR_A_WORKER = 300


def summary_of(error: Exception) -> str:
    """Return Spark's message without its stack, its plan, its error class or its advice on Spark's options."""
    text = re.split(r"SQLSTATE|JVM stacktrace|\n\s+at |\n== |(?:Use `try_|If necessary set)", str(error))[0]
    return " ".join(re.split(r"\[[A-Z][A-Z_.\d]+\] |Exception: ", text)[-1].split())


@contextmanager
def connect(config: Config, scratch: Path) -> Iterator[SparkSession]:
    address = str(config.engine.spark)
    with ExitStack() as closing:
        closing.enter_context(_quietly())
        try:
            if address.startswith("sc://"):
                session = _remote(address)
                closing.callback(session.stop)
            else:
                context = SparkContext._active_spark_context or closing.enter_context(_driver(config, scratch))
                # A new session keeps our views and settings apart from those of the caller's session.
                session = (SparkSession.getActiveSession() or SparkSession(context)).newSession()
        except SPARK_ERRORS as error:
            raise DataError(f"Spark did not start at {_public(address)}: {summary_of(error)}") from None
        yield session


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence pyspark, which logs each failed query before it raises, and warns of libraries that we do not use."""
    logs = [logging.getLogger(name) for name in ("py4j", "py4j.clientserver", "py4j.java_gateway")]
    logs += [PySparkLogger.getLogger(name) for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger")]
    with ExitStack() as restoring, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pyspark")
        # py4j also writes to the root logger.
        logging.root.addFilter(others := lambda record: "py4j" not in record.pathname)
        restoring.callback(logging.root.removeFilter, others)
        for log in logs:
            restoring.callback(setattr, log, "disabled", log.disabled)
            log.disabled = True
        yield


def _remote(address: str) -> SparkSession:
    from pyspark.sql.connect.client import DefaultChannelBuilder
    from pyspark.sql.connect.client.retries import DefaultPolicy
    from pyspark.sql.connect.session import SparkSession as RemoteSession

    try:
        channel = DefaultChannelBuilder(os.path.expandvars(address))
    except (PySparkException, ValueError):
        raise ConfigError(
            f'engine.spark = "{_public(address)}": write it as "sc://host:{_CONNECT_PORT}", or with options as '
            f'"sc://host:{_CONNECT_PORT}/;use_ssl=true;token=${{SPARK_TOKEN}}".'
        ) from None
    _check_reachable([channel.endpoint], "Spark Connect server")
    session = RemoteSession.builder.channelBuilder(channel).create()
    # By itself the client would try again for ten minutes.
    session.client.set_retry_policies([DefaultPolicy(max_retries=4)])
    return cast(SparkSession, session)


@contextmanager
def _driver(config: Config, scratch: Path) -> Iterator[SparkContext]:
    master = str(config.engine.spark)
    if master.startswith("spark://"):
        _check_reachable(master.removeprefix("spark://").split(","), "Spark master")
    settings = {"spark.master": master, "spark.app.name": "abreport", "spark.ui.showConsoleProgress": "false"}
    if master.startswith("local"):
        settings |= _on_one_machine(config)
    with ExitStack() as closing:
        on_interrupt = signal.getsignal(signal.SIGINT)
        gateway = SparkContext._gateway or closing.enter_context(_java(settings, scratch))
        context = SparkContext(conf=SparkConf(loadDefaults=True).setAll(list(settings.items())), gateway=gateway)
        closing.callback(_stop, context)
        if threading.current_thread() is threading.main_thread():
            # pyspark takes Ctrl-C for itself. Stopping the context ends its jobs as well.
            signal.signal(signal.SIGINT, on_interrupt)
        if not master.startswith("local"):
            _await_worker(context, master)
        yield context


def _on_one_machine(config: Config) -> dict[str, str]:
    amount, unit = re.findall(r"([\d.]+) ?([mgt])", config.engine.memory.lower())[0]
    megabytes = max(float(amount) * 1024 ** "mgt".index(unit), 512)
    return {
        "spark.driver.memory": f"{megabytes:.0f}m",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
    }


@contextmanager
def _java(settings: dict[str, str], scratch: Path) -> Iterator[object]:
    """Launch the driver's JVM in the scratch folder, so that Spark's log, warehouse and metastore go there."""
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=Path(home, "bin") if home else None):
        raise DataError(
            f"Spark needs Java 17 or later, and there is none {f'in JAVA_HOME, {home}' if home else 'on the PATH'}. "
            'Install it (on Debian: apt install default-jre-headless), or use Spark Connect: spark = "sc://host".'
        )
    log = scratch / "spark.log"
    with log.open("wb") as output:
        try:
            conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
            process = {"stdout": output, "stderr": output, "cwd": scratch}
            gateway = launch_gateway(conf, process)  # type: ignore[no-untyped-call]
        except PySparkException:
            said = [line for line in log.read_text(errors="replace").splitlines() if line[:1].strip()]
            raise DataError(
                f"Spark did not start. It needs Java 17 or later, and said: {' '.join(said[-3:])}"
            ) from None
    try:
        yield gateway
    finally:
        gateway.shutdown()
        SparkContext._gateway = SparkContext._jvm = None
        if gateway.proc:
            # The JVM exits when its standard input closes.
            gateway.proc.stdin.close()
            gateway.proc.wait()


def _stop(context: SparkContext) -> None:
    with suppress(*SPARK_ERRORS):
        SparkSession(context).stop()
    context.stop()


def _await_worker(context: SparkContext, master: str) -> None:
    """Run a trivial job with a timeout. Without an executor, a job would wait for ever and say so only in the log."""
    patience = threading.Timer(_SECONDS_FOR_A_WORKER, context.cancelAllJobs)
    patience.start()
    try:
        SparkSession(context).range(1).collect()
    except SPARK_ERRORS:
        if not patience.finished.wait(1):
            raise
        raise DataError(
            f"{master} gave no executor in {_SECONDS_FOR_A_WORKER // 60} minutes. See that it has workers with free "
            "cores and memory, and that they can reach this machine (spark.driver.host)."
        ) from None
    finally:
        patience.cancel()


def _check_reachable(endpoints: list[str], what: str) -> None:
    """Fail quickly if no endpoint accepts a connection. Spark's own clients take a minute or more to give up."""
    for endpoint in endpoints:
        host, _, port = endpoint.rpartition(":")
        try:
            socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_ANSWER).close()
            return
        except (OSError, OverflowError) as error:
            reason = getattr(error, "strerror", None) or error
    raise DataError(f"No {what} answers at {', '.join(endpoints)}: {reason}. Start it, or mend engine.spark.")


def _public(address: str) -> str:
    """Remove the address's options, which may hold a token."""
    return address.partition(";")[0]
