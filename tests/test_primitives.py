"""The documented primitives and the guards on MPyC, in real processes."""

import json
import sys
from fractions import Fraction

import pytest

from harness import TESTS, run
from programs.primitives import DIVISIONS, SIZES, ratios


@pytest.fixture(scope="module")
def report():
    return json.loads(run(sys.executable, TESTS / "programs" / "primitives.py", "-M3").stdout)


def test_sums_and_thresholds(report):
    assert report["sum"] == [[3, -30], [3, 3 * 2**70]]
    assert report["at least"] == [[True, False], [True, True]]
    assert report["both"] == [[True, False], [True, False]]
    assert report["long"]
    assert report["empty"] == []


def test_the_first_best_ratio_of_each_group_is_marked(report):
    values, wanted, start = list(map(Fraction, *ratios())), [], 0
    for size in SIZES:
        wanted.append(max(range(start, start + size), key=values.__getitem__))
        start += size
    assert report["best"] == wanted


def test_percentiles_are_the_floats_that_were_read(report):
    assert report["percentiles 1"] == [-1e100, -1e100, 0, 0.1, 0.30000000000000004, 1e100]
    assert report["percentiles 3"] == [0, 0, 0, 0.1, 0.30000000000000004, 7]
    assert report["other types"] == [[2], [2]]


def test_truncation_is_close_and_unbiased(report):
    largest, mean = report["truncation"]
    assert largest < 2
    assert abs(mean) < 0.03  # ten standard errors


def test_silent_wrong_results_of_mpyc_are_put_right(report):
    assert report["public < secret"] == [0, 1]
    assert report["public >= secret"] == [1, 0]
    assert report["public operand"] == [[0, 3], [-1, -2]]


def test_unsafe_operations_are_refused(report):
    reasons = {
        "floats": "only integers",
        "floats in a list": "only integers",
        "truth": "no truth value",
        "division": "field division",
        "output": 'kind "output"',
        "transfer": 'kind "transfer"',
        "degree": "degree 3",
        "too many bits": "cannot compare 200 bits",
        "mixed lengths": "different bit lengths",
        "empty group": "sizes must be positive",
        "kind": "does not allow",
        "masked kind": "inside the engine",
    }
    assert report["refused"].keys() == reasons.keys()
    for name, reason in reasons.items():
        assert reason in (report["refused"][name] or ""), name


def test_division_is_exact(report):
    wanted = [numerator // denominator for numerator, denominator in DIVISIONS]
    assert report[f"quotients {len(wanted)}"] == wanted
    assert report["quotients 300"] == (wanted * 300)[:300]


def test_single_numbers_and_mpycs_operations_mix_with_the_primitives(report):
    assert report["numbers"] == [[25, 5, pytest.approx(0.2, abs=1e-3)], True, 12, [1, 3]]


def test_three_parties_have_a_threshold_of_one(report):
    assert report["threshold"] == 1


def test_parties_in_tests_cannot_unpickle(report):
    assert report["pickle"] == "refuse"
    run(sys.executable, "-c", "import pickle; pickle.loads(pickle.dumps(1))", status=99)


def test_mpycs_products_are_rerandomised_before_they_are_opened_and_are_counted():
    program = TESTS / "programs" / "opened_products.py"
    report = json.loads(run(sys.executable, program, "-M3", "--engine", "mpyc").stdout)
    assert report["verdicts"] == [[True, True, False], [0, 0, 1], False, 1]
    assert report["counted"] >= report["products opened"] >= report["products offered"] > 3 * 40
    assert report["as MPyC made them"] == 0


def test_importing_the_engine_leaves_the_process_alone():
    probe = (
        "import asyncio, logging, os, sys\n"
        "before = list(sys.argv), asyncio.get_event_loop_policy()\n"
        "import protocols.running.session, mpyc.gmpy, gmpy2\n"
        "assert (sys.argv, asyncio.get_event_loop_policy()) == before\n"
        "assert not logging.root.handlers and 'READTHEDOCS' not in os.environ\n"
        "assert mpyc.gmpy.powmod is gmpy2.powmod"
    )
    done = run(sys.executable, "-W", "error", "-c", probe, "-M3", "--out", "x", "--threshold", "9")
    assert done.stdout == done.stderr == ""
