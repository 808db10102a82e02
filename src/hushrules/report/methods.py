"""A paragraph for a paper's methods section, true to one result's settings."""

from hushrules.base.limits import threshold
from hushrules.base.text import counted
from hushrules.rules.result import Result

_SOURCE = (
    "Jinsai Jiang, doctoral thesis, Osaka Prefecture University, 2015; hdl.handle.net/10466/14961"
)
_KNOTS = {
    "quantile": "the 10th, 50th and 90th percentiles of all known values",
    "range": "the minimum, the midpoint of the range and the maximum of all known values",
    "mean": "the mean of all known values and two thirds of the way from it to their minimum and "
    "to their maximum",
}


def methods_paragraph(result: Result) -> str:
    parts = (_overview, _computation, _terms, _gaps, _search, _publication)
    return " ".join(sentence for part in parts for sentence in part(result))


def _overview(result: Result) -> list[str]:
    targets = result.settings.targets
    outcomes = "every column" if set(targets) == set(result.columns) else _listed(targets)
    software = " ".join(filter(None, ["hushrules", result.versions.get("hushrules")]))
    return [
        f"We mined quantified fuzzy rules for {outcomes} from {counted(result.rows, 'row')} of "
        f"{counted(len(result.columns), 'column')} with {software}, which implements and extends "
        f"a published method ({_SOURCE})."
    ]


def _computation(result: Result) -> list[str]:
    if (run := result.joint_run) is None:
        return ["The data were pooled and analysed in the clear, without secure computation."]
    holding = "each" if len(run.holders) == run.parties else f"{len(run.holders)} of them"
    place = "" if run.names else ", running as separate processes on one machine,"
    sentences = [
        f"The rows were not pooled: {run.parties} parties ({holding} holding a table){place} "
        "computed the result by secure multiparty computation with Shamir secret sharing (MPyC), "
        "which is secure against passive adversaries given an honest majority (here, no more "
        f"than {threshold(run.parties)} of the {run.parties} parties corrupted)."
    ]
    if result.settings.privacy.reveal == "decisions":
        sentences.append("The search's intermediate decisions were opened to all parties.")
    return sentences


def _terms(result: Result) -> list[str]:
    mining, min_rows = result.settings.mining, result.settings.privacy.min_rows
    sentences = []
    if any(terms.knots for terms in result.columns.values()):
        knots = _KNOTS.get(mining.partition, f'the "{mining.partition}" partition')
        if mining.partition == "quantile" and min_rows > 1:
            knots += f" (kept at rank {min_rows} or more from either end)"
        fixed = [name for name, terms in result.columns.items() if terms.fixed]
        if not any(terms.knots and not terms.fixed for terms in result.columns.values()):
            knots = "values fixed in advance"
        elif fixed:
            knots += f", or for {', '.join(fixed)} at values fixed in advance"
        sentences.append(
            "Each numeric column was divided into fuzzy terms that cross over by S-shaped "
            f"membership functions, with knots at {knots}."
        )
    if any(terms.values for terms in result.columns.values()):
        sentences.append("Each value of a categorical column formed one crisp term.")
    if unused := tuple(name for name, terms in result.columns.items() if not terms.names):
        sentences.append(f"Columns with too few known values ({', '.join(unused)}) were left out.")
    return sentences


def _gaps(result: Result) -> list[str]:
    sentences = []
    if result.inferred_columns:
        inference = result.settings.inference
        sentences.append(
            f"Where a table lacked a whole column ({', '.join(result.inferred_columns)}), its "
            "values were first inferred by fuzzy rules mined from the tables that had it "
            f"(minimum proportion {inference.min_proportion:g}, minimum coverage "
            f"{inference.min_coverage:g}, weights {_weights(inference.weights)}); where no rule "
            "applied, a number received the joint mean and a category stayed missing."
        )
    sentences.append(
        "A missing value belonged to no term, and a row was left out only for outcomes that it "
        "lacked."
    )
    return sentences


def _search(result: Result) -> list[str]:
    mining = result.settings.mining
    demands = [f"P ≥ {mining.min_proportion:g}", f"C ≥ {mining.min_coverage:g}"]
    demands.append(
        f"P at least {mining.min_lift:g} times the outcome's base rate"
        if mining.min_lift > 1
        else "P above the outcome's base rate"
    )
    if min_rows := result.settings.privacy.min_rows:
        demands.append(f"the support of at least {counted(min_rows, 'row')}")
    return [
        "Weighting rows by the product of their memberships, we defined a rule's proportion (P) as "
        "the share of rows meeting its conditions that have its outcome, and its coverage (C) as "
        "the share of rows with the outcome that meet the conditions.",
        f"A greedy search built rules of at most {counted(mining.max_conditions, 'condition')}, "
        f"scoring P, C and brevity with weights {_weights(mining.weights)}, and required "
        f"{_listed(tuple(demands))}; it found {counted(len(result.rules), 'rule')}.",
    ]


def _publication(result: Result) -> list[str]:
    privacy = result.settings.privacy
    exceptions = counted(privacy.min_rows, "exception")
    bounds = f", and as lower bounds where there were fewer than {exceptions}"
    return [
        f"P, C and base rates are reported rounded down to {counted(privacy.digits, 'decimal')}"
        f"{bounds if privacy.min_rows else ''}.",
        "The rules are descriptive; the search involves no significance test or validation on "
        "held-out data.",
    ]


def _weights(weights: tuple[float, ...]) -> str:
    return _listed(tuple(f"{weight:g}" for weight in weights))


def _listed(items: tuple[str, ...]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
