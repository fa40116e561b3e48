from datetime import date

import pytest

from pipeline.commands.learn import learn
from pipeline.config import Config
from pipeline.model.errors import AbreportError

CLEAN = "lift,standard_error\n0.042,0.015\n-0.003,0.011\n"


@pytest.fixture
def learned(tmp_path):
    def from_text(text, encoding="utf-8", **options):
        (tmp_path / "past.csv").write_text(text, encoding=encoding)
        return learn(Config(), date(2026, 3, 28), tmp_path / "past.csv", **options)

    return from_text


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Past tests\n\nName;Lift;Std. Error\nä;+4,2%;1,5%\nb;-0,3%;1,1%\nc;;\n", {"encoding": "cp1252"}),
        ("Uplift (%)\tSE (%)\n4.2\t1.5\n-0.3\t1.1\n", {"encoding": "utf-16"}),
        ("lift,se\n4.2,1.5\n-0.3,1.1\n", {"percent": True}),
        ("lift,se\n4.2%,0.015\n-0.3%,0.011\n", {"percent": False}),
        ('"a ""gain""",order\n0.042,0.015\n-0.003,0.011\n', {"lift": 'A "gain"', "error": "order"}),
    ],
)
def test_a_file_as_people_save_it_teaches_what_a_clean_one_does(learned, text, options):
    assert learned(text, **options).config == learned(CLEAN).config


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lift,se\n4.2,1.5\n", "--percent"),
        ("lift,se\n0.42,0.15\n", "--percent"),
        ("lift (%),se (%)\n0.042,0.015\n", "--fraction"),
        ("lift (%),se\n4.2,0.05\n", "--percent"),
        ("lift,se\n0.04,0.01\nabc,0.01\n", "line 3"),
        ("lift,se\n0.04,0.01\n0.05,0\n", "se is 0 beside the lift 0.05"),
        ("lift,se\n", "no row"),
        ("lift,noise\n0.04,0.01\n", "--error COLUMN. It has: lift, noise"),
        ("lift,standard_error,control_mean,bayes_factor\n0.04,0.01,3,4\n", "one night's results"),
    ],
)
def test_a_file_that_cannot_be_read_for_sure_is_refused_with_its_fix(learned, text, said):
    with pytest.raises(AbreportError, match=said):
        learned(text)
