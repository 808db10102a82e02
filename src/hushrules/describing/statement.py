"""What describing a cohort opens."""

from hushrules.privacy.statement import (
    Disclosure,
    common_caveats,
    evening_sentence,
    first_openings,
    units_opening,
)
from hushrules.study.settings import Study

MAX_GROUPS = 20


def grouping_target(study: Study) -> str | None:
    """The study's target, if it has just one, and that is a category of few enough values."""
    name, *others = study.target_columns
    return name if not others and 0 < len(study.columns[name].categories) <= MAX_GROUPS else None


def describing_disclosure(study: Study) -> Disclosure:
    fewest, target = study.privacy.min_rows, grouping_target(study)
    where = f"in all rows and for each value of {target}" if target else "in all rows"
    openings = first_openings(study, "rows") | units_opening(study)
    counts = f"For each column, {where}: how many rows know it, lack it and have each value. "
    caveats = []
    if fewest:
        openings["spread"] = (
            "For each count of Table 1 but the missing values in all rows, whether it has "
            f"{(study.privacy.min_sites - 1) * fewest:,} rows, counting at most {fewest:,} from "
            "each site"
            + f", and when rounded down still exceeds every site's own by {fewest:,} (which "
            "a group's known rows need not)"
            * (study.privacy.min_sites > 2)
            + "."
            + f" For each number, {where}: whether it has enough values for percentiles."
            + (
                " For each value, number and column's gaps: whether enough rows at enough "
                "sites set it apart from those of every other column."
            )
            * bool(target)
        )
        counts += (
            f"They are rounded down to steps of {fewest:,} rows or more, and to twice that "
            "within a group. A count that lacks those rows is not opened, "
            "but for a column's missing values among thousands of rows, which each site "
            f"rounds first. {evening_sentence(study)}"
        ) + (
            " Within a group, a value keeps its own rows, and the site rounds the count that takes "
            "in the others."
        ) * bool(target)
        caveats = [
            "A withheld count can often be worked out from the others and the total, to within "
            "their rounding. If one site lacks a whole column, that column's missing count is "
            "about its row count.",
            "Counts overlap, here and with rules and hypotheses on the same rows, and a site's own "
            "gaps shift their steps for it. Together they can narrow a count down within its step, "
            "and give the other sites' total to the row.",
            "A site may know that one person alone has a gap or a rare value, or sets two counts "
            "apart. The edges of the steps can then show that person's group: seldom by "
            "themselves, but in up to one trial of five beside rules or several hypotheses.",
        ]
    openings["counts"] = counts + "These counts are exact." * (not fewest)
    if numbers := ", ".join(name for name, column in study.columns.items() if column.is_number):
        openings["knots"] = f"For {numbers}, {where}: the median and, of enough values, the "
        openings["knots"] += "10th and 90th percentile. " + (
            f"Each is given as the roundest number within {fewest // 2:,} ranks of it, which in a "
            "column with few digits is often some unnamed row's value, and a site can tell when it "
            "is none of its own."
            if fewest
            else "Each is an unnamed row's value."
        )
    return Disclosure(openings, [*caveats, *common_caveats(study)])
