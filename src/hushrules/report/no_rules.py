"""Why a search ended without a rule, as far as its result shows, and what can be done."""

from math import log

from hushrules.base.text import counted
from hushrules.mining.tested.significance import critical_value
from hushrules.rules.phrases import listed
from hushrules.rules.result import OutcomeCount, Result

_FEW_ROWS = 200
_WHERE = "under [mining] in the study"


def no_rules_advice(result: Result) -> list[str]:
    """What the search found, and then each remedy that can apply."""
    if result.format > 1 and not result.outcomes:
        return [
            "Nothing was searched: every outcome was left out, with too few rows or at too few "
            "sites.",
            "Add rows or sites, merge rare values, or choose another target. A study whose sites "
            "are split by the outcome ends like this too.",
        ]
    advice = _after_tests(result) if result.is_tested else _after_thresholds(result)
    if result.left_out:
        advice.append(
            f"The search could not use {listed(result.left_out)}. That takes more rows, or rows "
            "at more sites."
        )
    return advice


def _after_tests(result: Result) -> list[str]:
    mining = result.settings.mining
    if result.steps:
        bars = {"min_lift": mining.min_lift > 1, "min_proportion": mining.min_proportion > 0}
        return [
            f"The search found {counted(len(result.steps), 'pattern')} that passed the tests, but "
            "none with a high enough P.",
            _try_lower(result, bars),
        ]
    advice = ["The search found no condition that passed its tests."]
    if result.rows < _FEW_ROWS:
        advice.append(
            f"Under about {_FEW_ROWS} rows only strong rules can pass. Add rows or sites."
        )
    largest = max(outcome.rows for outcome in result.outcomes)
    least_z = critical_value(mining.significance / 2) / 100
    bars = {
        "min_coverage": mining.min_coverage * largest > result.settings.privacy.min_rows,
        # V is at most rows/16, so with fewer rows whatever is significant is above the floor.
        "min_odds_ratio": result.rows * log(mining.min_odds_ratio) ** 2 > 16 * least_z**2,
    }
    if any(bars.values()):
        advice.append(_try_lower(result, bars))
    if mining.adjust:
        advice.append(
            f"Rows were compared only with others alike in {listed(mining.adjust)}. Fewer columns "
            "in adjust leave more to compare."
        )
    advice.append(
        "Rows are compared within their own table. If each table holds just one of the outcomes, "
        "no rule can pass: add tables that hold several."
    )
    return advice


def _after_thresholds(result: Result) -> list[str]:
    mining, found = result.settings.mining, "The search found no rule that meets the thresholds."
    lifts = [_highest_lift(outcome, result) for outcome in result.outcomes]
    if lifts and mining.min_lift > max(lifts):
        return [
            found,
            f"The outcomes are too common for a lift above {max(lifts):.2g}.",
            _try_lower(result, {"min_lift": True}),
        ]
    # A rule's P is above its base rate anyway, and `min_lift` can ask for more than that.
    least_p = max(mining.min_lift, 1) / max(lifts) if lifts else 0
    bars = {
        "min_lift": mining.min_lift > 1,
        "min_coverage": mining.min_coverage > 0,
        "min_proportion": mining.min_proportion > least_p,
    }
    return [found, _try_lower(result, bars) if any(bars.values()) else "Add rows or columns."]


def _highest_lift(outcome: OutcomeCount, result: Result) -> float:
    """One over the least base rate that the rounded counts allow."""
    others = outcome.others
    if result.count_step:
        others = int(result.ladder.step_of(int(others)).high)
    return 1 + others / outcome.rows if outcome.rows else 1


def _try_lower(result: Result, can_bind: dict[str, bool]) -> str:
    mining = result.settings.mining
    names = [f"{key} (now {getattr(mining, key):g})" for key, binds in can_bind.items() if binds]
    return f"Try a lower {listed(names, 'or')} {_WHERE}."
