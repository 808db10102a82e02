"""The tested search, in real processes, against the reference."""

import json

import pytest

from secure_cases import CASE_LISTS
from test_secure_miner import mine_cases
from tested_cases import lookalikes, with_mining


@pytest.mark.parametrize(
    ("name", "parties", "flags"),
    [
        ("tested random", 3, []),
        ("tested random", 4, []),
        ("tested random", 5, []),
        ("tested edges", 3, []),
        ("tested long", 3, ["--tiny-blocks"]),
    ],
)
def test_secure_and_cleartext_tested_results_are_identical(name, parties, flags):
    references = [case.reference() for case in CASE_LISTS[name](parties)]
    outcomes = mine_cases(name, parties, *flags)
    assert [outcome["result"] for outcome in outcomes] == [r.to_json() for r in references]
    assert any(len(rule.conditions) > 1 for reference in references for rule in reference.rules)


def test_data_sets_with_one_tested_result_give_one_ledger_and_the_same_message_sizes(tmp_path):
    first, second = (case.reference() for case in lookalikes())
    assert first == second and first.rules
    # The two do differ: under lower bars, only the second has a rule on z.
    lenient = [
        with_mining(case, significance=0.5).with_privacy(min_sites=2) for case in lookalikes()
    ]
    assert [len(case.reference().rules) for case in lenient] == [1, 2]
    seen = []
    for name in ("tested lookalike 0", "tested lookalike 1"):
        outcomes = mine_cases(name, 3, "--sizes", cwd=tmp_path)
        seen.append((outcomes, [(tmp_path / f"sizes{i}.json").read_text() for i in range(3)]))
    assert seen[0] == seen[1]
    assert all(len(json.loads(sizes)) > 100 for sizes in seen[0][1])
