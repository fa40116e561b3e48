"""Dagster definitions that run the project in /srv/shop, with one daily partition for each night."""

import subprocess

import dagster as dg

days = dg.DailyPartitionsDefinition(start_date="2026-03-01", timezone="UTC")  # the project's zone


@dg.asset(partitions_def=days)
def experiment_reports(context: dg.AssetExecutionContext) -> None:
    command = ["/srv/shop/.venv/bin/abreport", "run", "--send", "--as-of", context.partition_key]
    subprocess.run(command, cwd="/srv/shop", check=True)


night = dg.define_asset_job("night", selection=[experiment_reports])
schedule = dg.build_schedule_from_partitioned_job(night, hour_of_day=5, minute_of_hour=30)
defs = dg.Definitions(assets=[experiment_reports], schedules=[schedule])
