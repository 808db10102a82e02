"""Stated hypotheses in a paper's words."""

from hushrules.report.tested_methods import strata_text
from hushrules.rules.hypothesis import confidence_text
from hushrules.rules.result import Result


def hypothesis_methods(result: Result) -> list[str]:
    if not (count := len(result.hypotheses)):
        return []
    significance, fewest = result.settings.mining.significance, result.count_step
    stated = "One hypothesis was" if count == 1 else f"{count:,} hypotheses were"
    level = f"{significance:g}" + f"/{count:,} (Bonferroni)" * (count > 1)
    sentences = [
        f"{stated} stated in the study, and each is reported whatever it showed.",
        "Among the rows that knew its columns, those that met its conditions were compared with "
        "the rest, counting a membership of ½ or more as full and any less as none.",
        f"We used the Mantel-Haenszel test at the two-sided level {level}, corrected for "
        f"continuity and skew and stratified by {strata_text(result)}, and give the "
        "Mantel-Haenszel odds ratio with its Robins-Breslow-Greenland "
        f"{confidence_text(significance, count)} interval.",
    ]
    if not fewest:
        return [
            *sentences,
            "Ratios have four significant digits, and intervals are rounded outwards.",
        ]
    return [
        *sentences,
        "To limit disclosure, each ratio was rounded to the nearest of a ladder of values whose "
        f"step in the logarithm was at least {fewest:,} over the smallest count, and at least "
        "0.01, and each interval was rounded outwards on that ladder.",
        "A ratio was withheld if one of its four counts rested on too few rows or sites. Then the "
        "counts' steps were twice as wide, and a verdict needed three sites to know its columns.",
        *(text for text, applies in _further_limits(result).items() if applies),
    ]


def _further_limits(result: Result) -> dict[str, bool]:
    findings, obstacles = result.hypotheses, {own.obstacle for own in result.hypotheses}
    return {
        "The counts' steps were also wider where many hypotheses shared a column.": any(
            finding.step_factor for finding in findings
        ),
        "A hypothesis was not tested if too few rows or sites set it apart from another.": (
            "repeat" in obstacles
        ),
        "One was given no figures if one of its conditions excluded too few rows.": (
            "idle condition" in obstacles
        ),
    }
