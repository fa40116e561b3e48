"""Hold Spark's results.json to DuckDB's on a standalone master with two workers, and through Spark Connect.

    python -m benchmarks.spark [standalone] [connect] [--visitors N]

It starts both on 127.0.0.1 and stops them again. The data is that of the parity test, at any size.
"""

import argparse
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyspark

from tests.aggregation.shop import make_shop
from tests.spark.engines import assert_same_results

HOME = Path(pyspark.__file__).parent
HOST = "127.0.0.1"
DEFAULTS = f"""
spark.driver.host {HOST}
spark.driver.bindAddress {HOST}
spark.ui.enabled false
spark.master.rest.enabled false
spark.connect.grpc.binding.address {HOST}
spark.sql.shuffle.partitions 4
"""


def free_port() -> int:
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(folder: Path, port: int, program: str, *arguments: object) -> Iterator[None]:
    log = folder / f"{port}.log"
    with log.open("w") as output:
        command = [HOME / "bin" / program, *map(str, arguments)]
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        while not answers(port):
            if process.poll() is not None:
                raise SystemExit(log.read_text())
            time.sleep(0.5)
        yield
    finally:
        process.terminate()
        process.wait()


def answers(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


@contextmanager
def standalone(folder: Path) -> Iterator[str]:
    def daemon(kind: str, port: int, *more: object) -> None:
        # A master and a worker cannot be run without their web pages.
        options = ("--host", HOST, "--port", port, "--webui-port", 0, *more)
        running.enter_context(serving(folder, port, "spark-class", f"org.apache.spark.deploy.{kind}", *options))

    with ExitStack() as running:
        daemon("master.Master", port := free_port())
        master, works = f"spark://{HOST}:{port}", [folder / "one", folder / "other"]
        for work in works:
            daemon("worker.Worker", free_port(), "--cores", 1, "--memory", "1g", "--work-dir", work, master)
        yield master
        tasks = [sum(log.read_text().count("Finished task") for log in work.rglob("stderr")) for work in works]
        print(f"The workers ran {tasks[0]} and {tasks[1]} tasks.")
        assert all(tasks)


@contextmanager
def connect(folder: Path) -> Iterator[str]:
    port = free_port()
    server = ("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "--master", "local[2]")
    with serving(folder, port, "spark-submit", *server, "--conf", f"spark.connect.grpc.binding.port={port}"):
        yield f"sc://{HOST}:{port}"


def main() -> None:
    ways = {"standalone": standalone, "connect": connect}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ways", nargs="*", default=list(ways))
    parser.add_argument("--visitors", type=int, default=400)
    options = parser.parse_args()
    for way in options.ways:
        with TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "spark-defaults.conf").write_text(DEFAULTS)
            os.environ.update(SPARK_HOME=str(HOME), SPARK_CONF_DIR=name, SPARK_LOCAL_IP=HOST)
            config = make_shop(1, text_ids=way == "connect", size=options.visitors).write(folder)
            with ways[way](folder) as address:
                began = time.perf_counter()
                rows = sum(len(each["results"]) for each in assert_same_results(config, address, "2026-04-03"))
                print(f"{way}: {rows} rows of results agree to 1e-9, in {time.perf_counter() - began:.0f} s.")


if __name__ == "__main__":
    main()
