import os
from dataclasses import replace

import pipeline
from pipeline.report.terminal import print_experiment, print_night
from tests.report import samples


def test_a_night_gives_the_count_each_verdict_and_what_went_wrong(awkward, capsys):
    print_night(awkward.night)
    out = capsys.readouterr().out
    assert out.startswith("5 to ship, 1 inconclusive, 1 running, 1 with no result")
    assert f"{samples.TITLE}: ✓ Ship {samples.VARIANT}" in out
    assert awkward.night["gone"].reason in out


def test_compare_gives_both_methods_and_why_they_differ(capsys):
    print_experiment(pipeline.compare("ad1=2/42", "ad2=11/85"))
    out = " ".join(capsys.readouterr().out.split())
    for said in ("Inconclusive", "Chance to be better 91%", "Fisher’s exact test p = 0.22", "If you must choose: ad2"):
        assert said in out


def test_names_are_neither_markup_nor_escape_codes(capsys):
    titles = {"a": "[bold]a[/x] :smile:", "b": "b\x1b[2J"}
    print_experiment(replace(pipeline.compare("a=500/5000", "b=600/5000"), titles=titles))
    out = capsys.readouterr().out
    assert titles["a"] in out and "\x1b" not in out


def test_an_output_without_unicode_keeps_the_minus_sign(abreport):
    done = abreport("compare", "a=600/5000", "b=500/5000", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "-17%" in done.stdout


def test_compare_gives_one_answer_and_says_why_its_two_priors_disagree(capsys):
    print_experiment(pipeline.compare("A=0/500", "B=6/500"))
    out = capsys.readouterr().out
    assert out.startswith("≈ Inconclusive: B is the best bet, but is not proven\n")
    assert "The two Bayes factors disagree because their priors do. The direction factor (129)" in out
    print_experiment(pipeline.compare("a=500/5000", "b=700/5000"))
    assert "disagree" not in capsys.readouterr().out


def test_compare_says_when_a_prior_of_ones_own_outweighs_the_data(capsys):
    print_experiment(pipeline.compare("a=500/5000", "b=700/5000", prior="1e7,9e7"))
    assert "which here outweighs the data" in capsys.readouterr().out
