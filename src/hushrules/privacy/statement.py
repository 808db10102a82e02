"""What a joint run may open: the one definition behind the ledger and the privacy statement."""

from typing import NamedTuple

from hushrules.base.limits import MAX_PARTIES, MIN_PARTIES, threshold
from hushrules.study.settings import Privacy, Study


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


HOLDERS = {"holders": "Which parties bring a table."}
ROWS = {"rows": "The total number of rows."}

COMMON_CAVEATS = [
    "A party that cheats, by changing the software or inventing rows, can distort the result "
    "and learn more than is listed here.",
    "Repeated runs on nearly the same rows can be compared to learn about the rows that differ.",
    "If a column is recorded mostly at one site, its figures are mostly that site's.",
    "How long a party takes hints at the size of its table.",
    "Parties can subtract their own part from a joint figure. If only one other party has rows, "
    "as with two data holders or beside an empty table, what is left is that party's.",
    "The software has had no outside security audit.",
]


def mining_disclosure(study: Study) -> Disclosure:
    privacy, mining = study.privacy, study.mining
    openings = HOLDERS | ROWS | _knot_openings(study)
    openings["rules"] = (
        f"The rules, with P, C and base rate rounded down to {privacy.digits} decimals."
    )
    if privacy.min_rows:
        openings["rules"] += (
            f" No rule rests on fewer than {privacy.min_rows} rows, and a figure with fewer than "
            f"{privacy.min_rows} exceptions is replaced by a lower bound."
        )
    if privacy.reveal == "decisions":
        openings["coverage"] = (
            "For each combination of conditions that the search examines, whether it covers "
            "enough rows, even if it becomes no rule."
        )
        openings["order"] = "Which first conditions raise P, and their order from best to worst."
        openings["winners"] = "Which condition, if any, wins each step of the search."
    if mining.absent_columns == "infer":
        openings["columns"] = "Which party has which columns."
        openings["means"] = (
            "The joint mean of each number column that a party lacks, or that too few of its "
            "values are known for one."
        )
        openings["inference"] = (
            "The rules that fill absent columns, for each group of parties that has the columns "
            "needed, and that group's row count. A group can be one party, whose own rules and "
            "row count these then are."
        )
    return Disclosure(openings, [*_implied_by_mining(study), *COMMON_CAVEATS])


def _implied_by_mining(study: Study) -> list[str]:
    infers, digits = study.mining.absent_columns == "infer", study.privacy.digits
    caveats = [
        "The result itself says something about the rows. In a small study rounded figures, "
        "lower bounds included, narrow down the counts and so the exceptions, and min_rows is "
        "not anonymity."
    ]
    if digits > Privacy().digits:
        caveats.append(
            f"With {digits} decimals, the counts behind a rule can often be worked out exactly "
            f"in a study of up to about {10**digits:,} rows."
        )
    if infers or (study.mining.partition == "mean" and study.columns_without_knots):
        caveats.append(
            "A mean has ten digits. For whole numbers, that usually gives away their exact sum "
            "and how many are known."
        )
    if infers:
        caveats.append(
            "Groups' row counts can be subtracted from each other and from the total, which often "
            "gives each party's row count."
        )
    return caveats


def _knot_openings(study: Study) -> dict[str, str]:
    names = ", ".join(study.columns_without_knots)
    if not names:
        return {}
    enough = f"For {names}: whether enough values are known to set knots, and if so "
    extremes = "the minimum and maximum, which are each an unnamed row's value."
    return {
        "quantile": {
            "knots": enough + "the 10th, 50th and 90th percentile. Each is an unnamed row's value."
        },
        "range": {"knots": enough + extremes},
        "mean": {"knots": enough + "the mean and " + extremes},
    }[study.mining.partition]


def privacy_statement(
    disclosure: Disclosure, parties: int | None, names: tuple[str, ...] = ()
) -> tuple[Passage, ...]:
    """The statement for a run of this many parties, if the number is known."""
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
    audience = f"every party ({', '.join(names)})" if names else "every party"
    nothing_else = "Nothing else is opened. With --out, a finished run saves a ledger of it all."
    heading = f"What is opened to {audience}"
    if disclosure.trust:
        heading += ", or sent to some"
    else:
        collusion += " Fewer learn nothing beyond what is opened."
    return (
        Passage(heading, (*disclosure.openings.values(), nothing_else)),
        Passage("What this rests on", (*disclosure.trust, assumption, collusion)),
        Passage("What this does not cover", tuple(disclosure.caveats)),
    )
