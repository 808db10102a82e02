"""The tested search in a paper's words, in enough detail for a statistical reviewer."""

from hushrules.base.text import counted
from hushrules.rules.phrases import listed, title
from hushrules.rules.result import Result


def tests_and_search(result: Result) -> list[str]:
    return [*_test(result), *_levels(result), *_walk(result)]


def limits(result: Result) -> list[str]:
    is_banded = any(terms.deciles for terms in result.columns.values())
    return [
        "The significance level bounds chance findings only: the rules are associations, were not "
        "validated on held-out data, and may be confounded by whatever was not held fixed"
        + (", or within a decile of what was." if is_banded else "."),
        "The error bound rests on an approximation to the tails that was checked numerically, not "
        "proved, and on independent rows.",
        "A test between two fuzzy terms is conservative, and needs about 1.7 times the rows; a "
        "pure interaction, whose parts show nothing alone, is not found; under about 200 rows only "
        "strong rules are; and where sites are split by the outcome, the two cannot be told apart.",
    ]


def strata_text(result: Result) -> str:
    columns = result.columns
    held = [
        f"{title(name, columns)} ({'joint deciles' if columns[name].deciles else 'each value'})"
        for name in result.settings.mining.adjust
    ]
    gaps = ", with missing values as a level of their own" * bool(held)
    return listed(["site (table)", *held]) + gaps


def _test(result: Result) -> list[str]:
    mining, strata = result.settings.mining, strata_text(result)
    floor = f", and to have a Peto odds ratio, exp(U/V), of at least {mining.min_odds_ratio:g}"
    return [
        "Each condition of a rule, on rows weighted by its other conditions, had to pass a "
        f"one-sided Mantel-Haenszel test stratified by {strata}"
        f"{floor if mining.min_odds_ratio > 1 else ''}.",
        "With U the observed minus the expected count and V its hypergeometric variance, each "
        "summed over the strata, the test was corrected for continuity and skew: it required "
        "(U − ½)/√V ≥ z + (z² − 1)K/(6V√V), where K sums each stratum's variance times "
        "max(0, (1 − 2s)(1 − 2t)), and s and t are the stratum's shares with the condition and "
        "with the outcome.",
    ]


def _levels(result: Result) -> list[str]:
    level = f"{result.settings.mining.significance:g}"
    return [
        f"For a rule of k conditions, z was the normal critical value at {level}/(2ᵏHₖ), where Hₖ "
        "counts every pairing of an outcome with k conditions from different other columns, "
        "whether or not the search reached it (Webb's layered critical values), which holds the "
        f"family-wise error rate under {level}."
    ]


def _walk(result: Result) -> list[str]:
    mining = result.settings.mining
    strength = mining.strength.replace("**2", "²").replace(" ", "")
    search = (
        f"For each outcome, the search took the passing condition with the highest {strength} from "
        "each category value and from the low, middle and high terms of each numeric column"
    )
    if mining.max_conditions > 1:
        search += (
            f", and then gave each of the {mining.width:,} strongest finds of each length (the "
            f"beam) its strongest passing extension, up to {mining.max_conditions} conditions"
        )
    demands = [f"P ≥ {mining.min_proportion:g}"] * (mining.min_proportion > 0)
    demands += [f"a lift of at least {mining.min_lift:g}"] * (mining.min_lift > 1)
    found = f"Every find needed C ≥ {mining.min_coverage:g}"
    if demands:
        found += f", and a rule also {listed(demands)}"
    found += f"; the search found {counted(len(result.rules), 'rule')}"
    if result.steps:
        found += f", and {counted(len(result.steps), 'further find')} that fell short"
    return [f"{search}.", f"{found}."]


def figures_and_marks(result: Result) -> list[str]:
    widened = ", widened to cover the rounding of the counts," if result.count_step else ""
    return [
        "A rule's expected share is its P if the conditions made no difference within the strata, "
        "and its lift is P over that.",
        f"Intervals for P are Wilson's 95% intervals{widened} and ignore both the selection of the "
        "rules and differences between sites.",
        "A rule is marked as reversing within another column if, further stratified by that "
        "column's terms, it is significant in the opposite direction at z = 1.96, and as "
        "differing in strength between sites if Cochran's Q for the sites' log odds ratios (½ "
        "added to each cell) is significant at 0.05; neither mark is corrected for multiplicity.",
    ]
