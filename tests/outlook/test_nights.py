import json
import re
from dataclasses import replace

import pytest

from pipeline.analysis.decision.schedule import lift_prior
from pipeline.config import load
from pipeline.model.errors import ConfigError
from tests.nights.server import parse, text
from tests.nights.shop import FLAT, LOSES, WINS, Shop
from tests.report.samples import read

PRIOR = '\n[lift_priors.ours]\nno_effect = "90%"\nweights = [0.9, 0.06, 0.01, 0.01, 0.01, 0.01]\n'
SHIPPED = 'decision = { on = 2026-03-11, variant = "new" }'
MAIL = '[mail]\nfrom = "a@example.com"\nto = ["b@example.com"]\nhost = "127.0.0.1"\n'


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def edit(shop, old, new):
    shop.config.write_text(shop.config.read_text().replace(old, new))


def test_digest_page_and_mail_say_the_same(shop):
    shop.mail = MAIL
    for name, clicks in (("wins", WINS), ("flat", FLAT), ("maybe", 107)):
        shop.add(name, clicks)
    shop.run(14, formats="html,md,csv")
    mail = parse(shop.send(14, dry_run=True).previews[0].read_bytes())
    said = re.findall(r"^  ((?:Forecast|Unlikely to be decided|Worth): .*?)\r?$", text(mail, "plain"), re.M)
    assert len(said) == 3 and "more views a month in Clicks" in said[0]
    (shop.folder / "mail.html").write_text(text(mail, "html"), encoding="utf-8")
    for sentence, name in zip(said, ("wins", "flat", "maybe"), strict=True):
        pages = [shop.night(14) / f"{page}.{form}" for page in ("index", name) for form in ("html", "md")]
        assert all(sentence in read(page).text for page in (*pages, shop.folder / "mail.html"))
    assert (
        ",expected_lift,expected_lift_low,expected_lift_high,per_month," in (shop.night(14) / "results.csv").read_text()
    )


def test_the_archive_totals_what_was_shipped_and_keeps_metrics_apart(shop):
    for name in ("one", "two", "other"):
        shop.add(name, WINS, SHIPPED)
    shop.add("open", WINS)
    shop.add("dropped", WINS, SHIPPED.replace("new", "old"))
    shop.add("broken", WINS, SHIPPED, views=2000)
    edit(shop, 'primary = "two_clicks"', 'primary = "one_clicks"')
    edit(shop, '[experiments.two]\nsource = "two"', '[experiments.two]\nsource = "one"')
    each = shop.run(12, since=11, formats="html")["one"].results[0].per_month
    page = read(shop.reports / "index.html").text
    totals = re.findall(r"about ([\d,]+) more views a month From (\d) experiment", page)
    assert [(float(amount.replace(",", "")), count) for amount, count in totals[:2]] == [
        (pytest.approx(2 * each, abs=50), "2"),
        (pytest.approx(each, abs=50), "1"),
    ]
    assert "Shipped 4" in page and "Not counted: 1 shipped experiment" in page


def test_a_night_on_which_one_variants_events_are_doubled_is_warned_of(shop):
    shop.add("test")
    assert not [check for check in shop.run(14, since=13)["test"].health if check.check == "jump"]
    shop.add("test", 115)
    result = shop.run(15)["test"]
    (jump,) = (check for check in result.health if check.check == "jump")
    assert result.verdict == "keep_running" and "jumped from 0% on 14 March 2026 to +15%" in jump.message


def test_learning_from_history_gives_lines_that_change_no_running_experiment(shop, abreport):
    shop.add("won", WINS, SHIPPED)
    shop.add("lost", LOSES, SHIPPED.replace("new", "old"))
    shop.add("broken", WINS, SHIPPED, views=2000)
    shop.add("running", 107)
    before = shop.run(14, since=13)["running"]
    found = json.loads(abreport("learn", "--as-of", "2026-03-14", "--json").stdout)
    assert (found["experiments"], found["skipped"], found["start"]) == (2, 1, "2026-03-16")
    assert found["no_effect"] < 0.5 and found["weights"][4] > 0.15

    shop.mail = abreport("learn", "--as-of", "2026-03-14").stdout
    shop.save()
    after = shop.run(14)["running"]
    assert (after.definition, after.results, after.forecast) == (before.definition, before.results, before.forecast)
    edit(shop, "start = 2026-03-01", "start = 2026-03-16")
    edit(shop, SHIPPED[:28], "# ")
    assert lift_prior(load(shop.config), "running").weights == tuple(found["weights"])


def test_learning_without_a_finished_experiment_says_what_to_do_and_writes_nothing(shop, abreport):
    shop.add("running")
    done = abreport("learn")
    assert done.returncode == 1 and "no finished experiment" in done.stderr and not shop.reports.exists()


def test_a_named_prior_moves_the_numbers_and_the_definition(shop):
    shop.mail = PRIOR
    shop.add("test", 110)
    plain = shop.run(14)["test"]
    shop.set("test", 'lift_prior = "default"')
    assert replace(shop.run(14)["test"], registration=plain.registration) == plain
    shop.set("test", 'lift_prior = "ours"')
    own = shop.run(14)["test"]
    assert own.definition != plain.definition and (own.no_effect, own.lift_prior[0]) == (0.9, (0.003, 0.9))
    assert own.results[0].bayes_factor < plain.results[0].bayes_factor
    assert own.results[0].expected_lift < plain.results[0].expected_lift / 5
    edit(shop, "90%", "20%")
    assert shop.run(14)["test"].definition == own.definition


def test_an_experiment_keeps_the_prior_that_was_in_force_at_its_start(shop):
    days = {"10%": "2026-01-01", "20%": "2026-03-01", "30%": "2026-03-02"}
    shop.mail = "".join(
        PRIOR.replace("ours", f"p{day}").replace("90%", share) + f"from = {day}\n" for share, day in days.items()
    )
    shop.add("test")
    assert lift_prior(load(shop.config), "test").no_effect == 0.2


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("0.9, ", "", "six weights"),
        ("0.9, 0.06", "0.96, 0", "at least 0.001"),
        ("0.9,", "0.5,", "add up to 0.6"),
        ('"90%"', "90", 'to under "100%"'),
        ("priors.ours", "priors.our", '"our"'),
        ("priors.ours", "priors.default", "built-in prior"),
    ],
)
def test_a_wrong_prior_is_refused_with_its_fix(shop, old, new, said):
    shop.mail = PRIOR.replace(old, new)
    shop.add("test", keys='lift_prior = "ours"')
    with pytest.raises(ConfigError, match=said):
        load(shop.config)
