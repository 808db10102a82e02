"""What a joint run may open: the one definition behind the ledger and the privacy statement."""

from typing import NamedTuple

from hushrules.base.limits import MAX_PARTIES, MIN_PARTIES, threshold
from hushrules.base.text import counted
from hushrules.privacy.rounding import NARROW_HYPOTHESES, lopsided_rows
from hushrules.study.settings import ROWS_FOR_TAILS, Study


class Disclosure(NamedTuple):
    """`openings` maps each kind that the ledger accepts to what it shows, in plain words."""

    openings: dict[str, str]
    caveats: list[str]
    # For a method that sends some parties more than others: whom it trusts, and with what.
    trust: tuple[str, ...] = ()


class Passage(NamedTuple):
    """A headed part of the privacy statement."""

    heading: str
    points: tuple[str, ...]


def first_openings(study: Study, rows: str) -> dict[str, str]:
    """What every job starts with. `rows` says which rows it counts."""
    fewest, sites = study.privacy.min_rows, study.privacy.min_sites
    holders = {"holders": "Which parties bring a table."}
    if not fewest:
        return holders | {"rows": f"The total number of {rows}."}
    return holders | {
        "gate": (
            f"One yes or no: whether the run may go ahead. It needs {sites * fewest:,} usable "
            f"rows, counting at most {fewest:,} from each site, and no objection from a site's "
            "history of earlier runs. A refusal does not say which site or check is the cause, "
            "though on a rerun the answer can show whether another site's rows have changed."
        ),
        "rows": f"The total number of {rows}, rounded down to a multiple of {2 * fewest:,}.",
    }


def common_caveats(study: Study) -> list[str]:
    caveats = [
        "A party that cheats, by changing the software or inventing rows, can distort the result "
        "and learn more than is listed here.",
        "How long a party takes hints at the size of its table.",
        "The software has had no outside security audit.",
    ]
    if not study.privacy.min_rows:
        return [
            "With min_rows = 0 every disclosure control is off. The result can be one site's own, "
            "can describe a single row, and can be subtracted from that of another run.",
            *caveats,
        ]
    if study.cohort:
        caveats.append(
            "Results on two cohorts can be subtracted, and show the few rows that are in just one. "
            "So a history objects to every new cohort, and an operator must judge it."
        )
    subtraction = (
        "With min_sites = 2, a figure may rest on one site alone. If only two sites have rows, "
        "each can subtract its own part and see the other's, to within the rounding."
        if study.privacy.min_sites == 2
        else "A site can subtract its own part from a joint figure. What is left belongs to the "
        "other sites together, and may be mostly or, for some figures, wholly one site's."
    )
    return [
        "This is disclosure control, not anonymity. A site that knows its own rows learns a little "
        "where a count lies at the edge of a step: often, that the others have no such row, and "
        "rarely how many of a few they have.",
        subtraction,
        "A site's history guards runs with keys only, and an operator can approve a run that it "
        "objects to. It counts a row as changed if any cell has, even one that no rule uses. "
        "One changed row can change a result, so reruns that go ahead can be compared.",
        "The controls count rows. A person with rows at several sites is counted at each.",
        *caveats,
    ]


def units_opening(study: Study) -> dict[str, str]:
    if not study.columns_of_unstated_scale:
        return {}
    return {
        "units": (
            "For each number column without knots or a range in the study: whether some site's "
            "median of positive values is five times off the joint one, or seven times off another "
            "site's, and from eight sites on clearly so by a sign test. If so the run stops, and "
            "that joint median is opened to within a quarter or so. No site is named, though with "
            "few sites it can be inferred. If the run goes on, sites with 30 values know that "
            "their medians are under nine times apart, or from eight sites on not clearly more."
        )
    }


def term_openings(study: Study) -> dict[str, str]:
    """What it takes to give every column its terms."""
    return _spread_openings(study) | _knot_openings(study)


def mining_disclosure(study: Study) -> Disclosure:
    privacy = study.privacy
    openings = first_openings(study, "rows") | units_opening(study) | term_openings(study)
    if study.hypotheses:
        openings |= _hypothesis_openings(study)
    if study.mining.search == "none":
        return Disclosure(openings, [*_hypothesis_caveats(study), *common_caveats(study)])
    openings["rules"] = (
        "The rules and their order. For each outcome, how many rows have it and how many do not; "
        "for each rule, how many rows bear it out and how many are exceptions. "
    ) + (
        f"These counts are rounded down to steps of {privacy.min_rows:,} rows or more, and every "
        "figure is worked out from the rounded counts."
        if privacy.min_rows
        else "These counts are exact."
    )
    if privacy.min_rows and len(study.columns) > 2:
        openings["rows"] += (
            " If the rules name three columns or more, also whether one site has {:,} or more that "
            "know a target and all others together under {:,}, but not which."
        ).format(*lopsided_rows(privacy)) * (privacy.min_sites > 2)
        openings["rules"] += (
            " If the rules name three columns or more, the steps are doubled if they have outcomes "
            "in several, and again if one site has nearly all rows."
        )
    if study.mining.search == "tested":
        openings["rules"] += (
            " Also each rule's expected share, as a count of all rows in steps at least as wide."
        ) + (
            " If several rules name three columns or more, whether each has few exceptions outside "
            "one site. If several do, their exceptions are given as that site's alone, rounded "
            "down, but the site is not named."
        ) * (privacy.min_rows > 0 and privacy.min_sites > 2)
        openings["search"] = (
            "Each condition that wins a step of the search, the order of those finds, and which of "
            "them become rules. The others are in the result too, as steps without figures. "
            "Of any other candidate, this shows only that it failed or lost, and not why."
        )
        openings["marks"] = (
            "For each rule: within which other columns it reverses, and whether its strength "
            "differs between the sites, but not at which. A reversal needs as many rows, at as "
            "many sites, as a rule does."
        )
    if privacy.reveal == "decisions" and study.uses_thesis_search:
        openings["coverage"] = (
            "For each combination of conditions that the search examines, whether it covers "
            "enough rows at enough sites, even if it becomes no rule."
        )
        openings["order"] = "Which first conditions raise P, and their order from best to worst."
        openings["winners"] = "Which condition, if any, wins each step of the search."
    caveats = [
        "Which rules are found, and their order, depends on exact sums. So each threshold in the "
        "study tells a yes or no about every rule's exact counts. A site's history lets the same "
        "rows be mined with three sets of thresholds, and objects to more.",
        "The counts of many rules and outcomes overlap, and together they can narrow a count down "
        "within its step. So a history also objects to a third set of targets on the same rows.",
        "If a site knows that two conditions differ in just one person, the order and the counts "
        "of their rules can show that person's outcome. So keep only one of two such columns.",
    ]
    if study.mining.search == "thesis":
        caveats.append(
            "In the thesis's search, a site that knows columns to duplicate each other can often "
            "count their rules' exceptions, even one."
        )
    if study.mining.absent_columns == "infer":
        openings |= _inference_openings(study)
        caveats.append(
            "Groups' row counts can be subtracted from each other and from the total, which often "
            "gives each party's row count to within the rounding."
        )
    return Disclosure(openings, [*caveats, *_hypothesis_caveats(study), *common_caveats(study)])


def evening_sentence(study: Study) -> str:
    fewest = study.privacy.min_rows
    return (
        "Where several columns single out the same rows at a site, it first rounds its own count "
        f"of them, and takes under {fewest:,} as none."
    )


def _hypothesis_openings(study: Study) -> dict[str, str]:
    counts = (
        "For each stated hypothesis: its four counts, whether its arms meet within the strata, "
        "and the test's verdict. "
    )
    odds = "For each stated hypothesis: its odds ratio and that ratio's interval"
    if not (fewest := study.privacy.min_rows):
        return {
            "hypotheses": f"{counts}These counts are exact.",
            "odds": f"{odds}, to four digits.",
        }
    return {
        "hypotheses": (
            f"{counts}The counts are rounded down to steps of {fewest:,} rows or more. Also "
            "whether enough rows at enough sites know its columns, have each arm and outcome, are "
            "in all four counts, and can be compared. Given the first two, a count is opened even "
            "if it is one site's. "
            f"Rounded down, a count must still exceed every site's own by {fewest:,}. "
            "If one of the four falls short, the steps are twice as wide, and it is also opened "
            "whether three sites know the columns, which the verdict then needs. "
            "Beside other such counts, one with few rows outside one site is given as that site's "
            f"alone. The steps are also wider if over {NARROW_HYPOTHESES} hypotheses share a "
            "column. Before any count, it is opened whether enough rows at enough sites "
            "set the hypothesis apart from the others, and from itself less any condition."
        ),
        "odds": (
            f"{odds}, on a ladder no finer than {fewest:,} rows could move them. That needs enough "
            "rows at enough sites in all four counts, also within the strata that can be compared."
        ),
    }


def _hypothesis_caveats(study: Study) -> list[str]:
    if not (study.hypotheses and study.privacy.min_rows):
        return []
    return [
        "A hypothesis's verdict depends on exact sums. In a borderline case, it can narrow a small "
        "count down for a site that knows the other sites' totals from elsewhere.",
        "The counts of many hypotheses overlap, and together they can narrow a count down within "
        "its step. If a site knows the only person with a gap or a rare value in a column that "
        "they name, that can show the person's outcome. So read them before you agree.",
    ]


def _spread_openings(study: Study) -> dict[str, str]:
    if not (fewest := study.privacy.min_rows):
        return {}
    return {
        "spread": (
            "For each column and each outcome, whether it is left out. Like every rule, it needs "
            f"{(study.privacy.min_sites - 1) * fewest:,} rows, counting at most {fewest:,} from "
            f"each site. For knots a column also needs {2 * (fewest + fewest // 2):,} known values."
            + f" Rounded down, an outcome's count must still exceed every site's own by {fewest:,}."
            * (study.privacy.min_sites > 2)
        )
    }


def _mean_wording(study: Study) -> str:
    if study.privacy.min_rows:
        return "the standard deviation to two significant digits, and the mean to the same place"
    return "the mean to ten digits"


def _knot_openings(study: Study) -> dict[str, str]:
    mining, fewest, parts = study.mining, study.privacy.min_rows, []
    if names := ", ".join(study.columns_without_knots):
        what = "minimum and maximum"
        if mining.partition == "quantile":
            what = "10th, 50th and 90th percentile"
        if mining.has_tails:
            what += f", and from {ROWS_FOR_TAILS:,} rows on the 1st and 99th"
        parts.append(f"For {names}: the {what}.")
    if names_held := ", ".join(name for name in mining.adjust if study.columns[name].is_number):
        parts.append(f"For {names_held}: the nine deciles.")
    if not parts:
        return {}
    parts.append(
        f"Each is given as the roundest number within {fewest // 2:,} ranks of it, with at least "
        f"{fewest:,} rows on or beyond it. In a column with few digits, that is often "
        "some unnamed row's value."
        if fewest
        else "Each is an unnamed row's value, and shows that the column has one."
    )
    if names and mining.partition == "mean":
        parts.append(f"Also {_mean_wording(study)}.")
    return {"knots": " ".join(parts)}


def _inference_openings(study: Study) -> dict[str, str]:
    return {
        "columns": "Which party has which columns.",
        "means": (
            "For each number column that a party lacks: whether enough values are known, and if so "
            f"{_mean_wording(study)}."
        ),
        "inference": (
            "The rules that fill absent columns, with their counts, for each group of parties that "
            "has the columns needed, and that group's row count. Groups are exempt from min_sites: "
            "a group can be one party, whose own rules and counts these then are."
        ),
    }


def privacy_statement(
    disclosure: Disclosure, parties: int | None, names: tuple[str, ...] = (), sites: int = 0
) -> tuple[Passage, ...]:
    """The statement for a run of this many parties, if the number is known.

    `names` lists the `sites` that only dial out, and then the parties.
    """
    assumption = "The parties follow the protocol, but may study everything that they receive."
    if parties:
        collusion = (
            f"Any {threshold(parties) + 1} of the {parties} parties who pool what they receive can "
            "recover every party's sums, which can reveal its rows."
        )
    else:
        counts = range(MIN_PARTIES, MAX_PARTIES + 1)
        collusion = (
            "Half or more of the parties who pool what they receive can recover every party's "
            "sums, which can reveal its rows: "
            + ", ".join(f"{threshold(count) + 1} of {count}" for count in counts)
            + "."
        )
    parties_named = f" ({', '.join(names[sites:])})" * bool(names)
    audience = f"every party{parties_named}" + f" and to {counted(sites, 'site')}" * bool(sites)
    reliance = [_reliance(parties, parties_named)] if sites and parties else []
    nothing_else = "Nothing else is opened. With --out, a finished run saves a ledger of it all."
    heading = f"What is opened to {audience}"
    if disclosure.trust:
        heading += ", or sent to some"
    else:
        collusion += (
            " Fewer learn nothing beyond what is opened, unless they can break standard "
            "cryptography such as AES."
        )
    return (
        Passage(heading, (*disclosure.openings.values(), nothing_else)),
        Passage("What this rests on", (*disclosure.trust, assumption, collusion, *reliance)),
        Passage("What this does not cover", tuple(disclosure.caveats)),
    )


def _reliance(parties: int, named: str) -> str:
    return (
        f"A site that only dials out must trust the {parties} computing parties{named}: that no "
        f"{threshold(parties) + 1} of them collude, or are broken into. They would see its sums, "
        "and it has no share of its own to hold back. It need not trust any one of them, any other "
        "site or a proxy with its sums: it works out for itself which to share, and stops unless "
        "all parties tell it the same. Sites that collude can subtract their rows together, so "
        "min_sites should exceed the number that might."
    )
