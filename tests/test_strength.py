"""A study's own rule strength, in the clear and on shares."""

from fractions import Fraction

import numpy as np
import pytest

from harness import HUSHRULES, MINE, run_json
from hushrules.base.errors import InputError
from hushrules.mining.tested.strength import Ranking
from hushrules.report.methods import methods_paragraph
from hushrules.rules.result import load_result
from hushrules.study.loading import parse_study
from hushrules.study.terms import GRID
from test_engines import findings, heart


def test_another_strength_is_the_same_in_the_clear_and_on_shares(tmp_path):
    usual = run_json(*HUSHRULES, "mine", *heart(tmp_path, ""))
    study = heart(tmp_path, '[mining]\nstrength = "U / (V + 0.5)"')
    clear = run_json(*HUSHRULES, "mine", *study, "--out", tmp_path / "out")
    assert "highest U/(V+0.5)" in methods_paragraph(load_result(tmp_path / "out" / "rules.json"))
    assert findings(run_json(*MINE, "-M3", *study)) == findings(clear)
    assert [rule["if"] for rule in clear["rules"]] != [rule["if"] for rule in usual["rules"]]


@pytest.mark.parametrize(
    "formula", ["U", "U**2 / V", "(U + 2.5)**3 * V / (V**2 + 10)", "(U + 1) / V"]
)
def test_a_strength_keeps_the_proportions_of_its_formula_and_fits_its_bits(formula):
    largest = 900 * GRID
    u, v = np.array([[1, 7 * GRID, largest], [largest, GRID // 3, largest]], object)
    above, below, bits = Ranking(formula, largest)(u, v)
    exact = formula.replace("2.5", "Fraction(5, 2)")
    wanted = [
        eval(exact, {"U": Fraction(x, GRID), "V": Fraction(y, GRID), "Fraction": Fraction})
        for x, y in zip(u, v, strict=True)
    ]
    assert len({Fraction(a, b) / w for a, b, w in zip(above, below, wanted, strict=True)}) == 1
    assert max(above) * (max(below) + 1) < 1 << (bits - 1)


@pytest.mark.parametrize(
    "formula",
    [
        "",
        "U - V",
        "V / U",
        "U**5",
        "U**3 * V**2",
        "U / V / V",
        "b",
        "0 * U",
        "U^2",
        "U(",
        "U #**2 / V",
        "1 / V",
    ],
)
def test_a_strength_that_could_go_wrong_is_refused(formula):
    columns = {"x": {"type": "number"}, "y": {"type": "number"}}
    with pytest.raises(InputError, match=r"mining\.strength is .* Write it like"):
        parse_study({"mining": {"strength": formula}, "columns": columns})
