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
