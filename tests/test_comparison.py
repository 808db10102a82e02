"""The batched comparison, against plain integers and against MPyC's own."""

import json
import sys

import pytest

from harness import TESTS, run


@pytest.mark.parametrize(("parties", "mpyc_samples"), [(3, 400), (4, 100), (5, 40), (9, 4)])
def test_verdicts_are_right_at_every_width(parties, mpyc_samples):
    program = TESTS / "programs" / "compare.py"
    report = json.loads(run(sys.executable, program, mpyc_samples, f"-M{parties}").stdout)
    assert list(map(int, report)) == [*range(1, 9), 62, 64, 171]
    for bits, outcome in report.items():
        assert outcome.pop("checked") >= min(2 ** int(bits), 2500)
        assert outcome == {"opened": [], "kept": [], "against MPyC": []}, bits
