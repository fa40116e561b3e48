import re
import shutil
from datetime import date, timedelta

import pandas as pd
import pytest

import pipeline
from pipeline.commands.demo import write
from pipeline.commands.demo.shop import simulate
from pipeline.model.errors import ConfigError

LAST_DAY = date(2026, 3, 28)
VERDICTS = {
    "checkout": "ship",
    "free_shipping": "ship",
    "video_hero": "keep_control",
    "recommendations": "keep_running",
    "button_colour": "inconclusive",
    "search": "invalid",
    "exit_popup": "keep_control",
    "wish_list": "keep_running",
    "footer_links": "keep_running",
}


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write(folder, LAST_DAY)
    return folder / "abreport.toml"


@pytest.fixture(scope="module")
def night(config):
    return pipeline.run(config, LAST_DAY, formats=["json"])


def test_the_demo_shows_every_verdict_and_only_the_broken_test_and_the_novelty_have_trouble(night):
    assert {each.name: each.verdict for each in night.experiments} == VERDICTS
    trouble = {(each.name, check.check) for each in night.experiments for check in each.health if check.status != "ok"}
    assert trouble == {("search", "sample_ratio"), ("wish_list", "wearing_off")}
    assert [each.name for each in night.experiments if each.is_discovered] == ["footer_links"]
    assert night["free_shipping"].decision.variant == night["free_shipping"].winner
    assert 0.3 < night["free_shipping"].triggered_share < 0.6


@pytest.mark.parametrize(
    ("name", "variant", "metric", "stated"),
    [
        ("checkout", "one_page", "orders", "cart is ordered"),
        ("checkout", "one_page", "errors", None),
        ("free_shipping", "from_50", "order_value", "amount of an order"),
        ("free_shipping", "from_80", "order_value", "amount of an order"),
        ("free_shipping", "from_80", "conversion", None),
        ("video_hero", "video", "carts", "fills a cart"),
        ("video_hero", "video", "load_time", "takes to load"),
        ("recommendations", "personal", "carts", "fills a cart"),
        ("button_colour", "green", "conversion", None),
    ],
)
def test_the_reports_find_the_true_effects_that_the_config_states(config, night, name, variant, metric, stated):
    truth = re.search(rf"Truth: {variant} changes .*{stated} by (.+)%", config.read_text(encoding="utf-8"))
    (row,) = (row for row in night[name].results if (row.metric, row.variant, row.segment) == (metric, variant, None))
    assert row.lift_low < (float(truth[1]) / 100 if stated else 0) < row.lift_high


def test_the_pop_up_costs_the_stated_share_of_later_visits(config):
    shown = pd.read_parquet(config.parent / "data/exposures.parquet").query("experiment == 'exit_popup'")
    entries = shown.drop_duplicates("visitor_id")
    visits = (
        pd.read_parquet(config.parent / "data/events.parquet").query("event == 'view'").merge(entries, on="visitor_id")
    )
    later = visits[visits.happened_at.between(visits.seen_at + timedelta(seconds=2), shown.seen_at.max())]
    a_visitor = later.variant.value_counts() / entries.variant.value_counts()
    assert a_visitor["on"] / a_visitor["off"] - 1 == pytest.approx(-0.12, abs=0.03)


def test_the_shop_is_the_same_on_any_day():
    one, other = (simulate(LAST_DAY + timedelta(days), visitors=2000)["orders.csv"] for days in (0, 100))
    assert one.to_dict() == other.assign(ordered_at=other.ordered_at - timedelta(100)).to_dict()


def test_a_second_demo_keeps_what_the_user_changed_and_restores_what_is_gone(config, tmp_path):
    shutil.copytree(config.parent, tmp_path, dirs_exist_ok=True)
    orders = (tmp_path / "data" / "orders.csv").read_bytes()
    (tmp_path / "data" / "orders.csv").unlink()
    (tmp_path / "abreport.toml").write_text("# mine")
    assert write(tmp_path, LAST_DAY + timedelta(3)) == LAST_DAY
    assert (tmp_path / "abreport.toml").read_text() == "# mine"
    assert (tmp_path / "data" / "orders.csv").read_bytes() == orders


@pytest.mark.parametrize("target", [".", "abreport.toml"])
def test_the_demo_leaves_a_users_folder_or_file_alone(tmp_path, target):
    (tmp_path / "abreport.toml").write_text("# mine")
    with pytest.raises(ConfigError, match="folder"):
        write(tmp_path / target, LAST_DAY)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# mine"]
