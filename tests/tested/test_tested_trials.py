"""What the tested search finds, with its default settings, where the truth is known."""

import pytest

from benchmarks import rules_tables
from benchmarks.rules import planted_places, runs_with_rules
from harness import SHARED_DATA
from hushrules.mining.job import mine_tables
from tested_cases import vaccination_case

SMALL_NULLS = [name for name in rules_tables.NULLS if "10,000" not in name]


def rules_for(result, outcome):
    return [rule for rule in result.rules if rule.target == outcome]


@pytest.mark.parametrize("name", SMALL_NULLS)
def test_null_data_seldom_gives_a_rule(name):
    assert runs_with_rules(rules_tables.NULLS[name], 20) <= 1


@pytest.mark.parametrize("name", SMALL_NULLS[-2:])
def test_the_thesis_search_falls_for_the_same_null_data(name):
    assert runs_with_rules(rules_tables.NULLS[name], 3, "thesis") == 3


def test_heart_has_the_known_signs_and_no_rule_on_fasting_blood_sugar():
    result = mine_tables(*rules_tables.heart())
    assert not [rule for rule in result.rules if "fbs" in dict(rule.conditions)]
    first, second, third, *_ = rules_for(result, ("disease", "yes"))
    assert (first.premise, first.p, first.expected) == ("cp = 4", 0.79, 0.60)
    assert (second.premise, second.p) == ("cp = 4 and exang = 1", 0.90)
    assert third.premise == "exang = 1"


@pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="no ../shared/data")
def test_bank_explains_its_rare_outcome():
    first, second, *_ = mine_tables(*rules_tables.bank(SHARED_DATA / "messy")).rules
    assert (first.premise, first.p, first.expected) == ("duration = large", 0.31, 0.11)
    assert (second.premise, second.p) == ("poutcome = success", 0.63)  # 83 of 129, in steps of 5


def test_three_planted_patterns_in_a_million_rows_are_in_the_first_five():
    result = mine_tables(*rules_tables.fraud())
    assert result.rows == 1_000_000 and 2500 < result.outcomes[1].rows < 3500
    assert all(place and place <= 5 for place in planted_places(result))


def test_a_reversal_is_marked_and_adjusting_turns_the_rule_round():
    marks = {rule.premise: rule.reverses_within for rule in vaccination_case().reference().rules}
    assert marks["vaccinated = yes"] == ("age",) and marks["age = old"] == ()
    (rule,) = vaccination_case(adjust=["age"]).reference().rules
    assert (rule.premise, rule.reverses_within) == ("vaccinated = no", ())
