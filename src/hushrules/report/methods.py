"""A paragraph for a paper's methods section, true to one result's settings."""

from collections.abc import Callable

from hushrules.base.limits import threshold
from hushrules.base.text import counted
from hushrules.privacy.spread import Spread
from hushrules.report.hypothesis_methods import hypothesis_methods
from hushrules.report.tested_methods import figures_and_marks, limits, tests_and_search
from hushrules.rules.phrases import listed, term_text, title
from hushrules.rules.result import Result
from hushrules.study.settings import split_target

_SOURCE = (
    "Jinsai Jiang, doctoral thesis, Osaka Prefecture University, 2015; hdl.handle.net/10466/14961"
)
_ENGINES = {
    "default": "The MPyC library supplied the prime fields, the secure array types and the "
    "scheduling; input, multiplication, comparison and output used hushrules' own protocols, "
    "which derive some shares from pairwise keys with AES-256.",
    "mpyc": "Input, multiplication, comparison and output used the MPyC library's own protocols, "
    "over hushrules' connections, with longer masks and with products re-randomised before they "
    "were opened.",
}
_KNOTS = {
    "quantile": "the 10th, 50th and 90th percentiles of all known values",
    "range": "the minimum, the midpoint of the range and the maximum of all known values",
    "mean": "the mean of all known values and two thirds of the way from it to their minimum and "
    "to their maximum",
}


def methods_paragraph(result: Result) -> str:
    """A blank line parts the data from the search, and that from what is reported."""
    passages: list[list[Callable[[Result], list[str]]]] = [
        [_overview, _cohort, _computation, _terms],
        [hypothesis_methods],
    ]
    if result.is_searched:
        passages[0].append(_gaps)
        passages += [[_search, _spread], [_figures, _publication, _limits]]
    else:
        passages[1].append(_rounding)
    texts = (" ".join(s for part in parts for s in part(result)) for parts in passages)
    return "\n\n".join(filter(None, texts))


def target_names(result: Result) -> list[str]:
    """Each target: a column, or one of its values."""
    targets = (split_target(target, result.columns) for target in result.settings.targets)
    columns = result.columns
    return [title(n, columns) if v is None else term_text((n, v), columns) for n, v in targets]


def _overview(result: Result) -> list[str]:
    targets = target_names(result)
    outcomes = (
        "every column" if {*result.settings.targets} == {*result.columns} else listed(targets)
    )
    rows = counted(result.rows, "row") + " (rounded down)" * bool(result.count_step)
    software = " ".join(filter(None, ["hushrules", result.versions.get("hushrules")]))
    if not result.is_searched:
        return [f"We evaluated {result.contents} on {rows} with {software}."]
    return [
        f"We mined quantified fuzzy rules for {outcomes} from {rows} of "
        f"{counted(len(result.columns), 'column')} with {software}, which implements and extends "
        f"a published method ({_SOURCE})."
    ]


def _cohort(result: Result) -> list[str]:
    if not result.cohort:
        return []
    return [
        "Before anything else, each table was restricted to the rows that met all of these "
        f"criteria, which a missing value failed: {'; '.join(result.cohort)}."
    ]


def _computation(result: Result) -> list[str]:
    if (run := result.joint_run) is None:
        return ["The data were pooled and analysed in the clear, without secure computation."]
    own = len(run.holders) - run.sites
    holding = "each" if own == run.parties else f"{own or 'none'} of them"
    place = "" if run.names else ", running as separate processes on one machine,"
    sentences = [
        f"The rows were not pooled: {run.parties} parties ({holding} holding a table){place} "
        "computed the result by secure multiparty computation with Shamir secret sharing, "
        "which is computationally secure against passive adversaries given an honest majority "
        f"(here, no more than {threshold(run.parties)} of the {run.parties} parties corrupted).",
        _ENGINES[run.engine],
    ]
    if run.sites:
        sentences.append(
            f"A further {counted(run.sites, 'site')} each held a table, sent those parties only "
            "Shamir shares of its local sums, made by hushrules' own code, and checked that they "
            "all reported the same openings."
        )
    if result.settings.privacy.reveal == "decisions":
        sentences.append("The search's intermediate decisions were opened to all parties.")
    return sentences


def _terms(result: Result) -> list[str]:
    columns, sentences = result.columns.values(), []
    if any(terms.knots for terms in columns):
        sentences.append(
            "Each numeric column was divided into fuzzy terms that cross over by S-shaped "
            f"membership functions, with knots at {_knots(result)}."
        )
    if result.is_tested and any(terms.hedges for terms in columns):
        hedges = 'the complements of the outer terms (such as "not small")'
        if any(terms.tails for terms in columns):
            hedges += (
                ' and the tails ("very small" and "very large"), which rise from the outer knots '
                "to the 1st and 99th percentiles"
            )
        sentences.append(f"Conditions could also use {hedges}.")
    has_ranks = any(terms.deciles or (terms.knots and not terms.fixed) for terms in columns)
    if has_ranks and (step := result.count_step):
        sentences.append(
            f"Every order statistic used was taken at rank {step + step // 2:,} or more from "
            "either end, and replaced by the roundest number within "
            f"{counted(step // 2, 'rank')} of it."
        )
    if any(terms.values for terms in columns):
        sentences.append("Each value of a categorical column formed one crisp term.")
    return sentences


def _knots(result: Result) -> str:
    if not any(terms.knots and not terms.fixed for terms in result.columns.values()):
        return "values fixed in advance"
    partition, min_rows = result.settings.mining.partition, result.settings.privacy.min_rows
    knots = _KNOTS[partition]
    if partition == "mean" and result.count_step:
        knots += " (the mean rounded to the second significant digit of the standard deviation)"
    if partition == "quantile" and result.format == 1 and min_rows > 1:
        knots += f" (kept at rank {min_rows} or more from either end)"
    if fixed := [name for name, terms in result.columns.items() if terms.fixed]:
        knots += f", or for {', '.join(fixed)} at values fixed in advance"
    return knots


def _gaps(result: Result) -> list[str]:
    sentences = []
    if result.inferred_columns:
        inference = result.settings.inference
        sentences.append(
            f"Where a table lacked a whole column ({', '.join(result.inferred_columns)}), its "
            "values were first inferred by untested fuzzy rules mined from the tables that had it "
            f"(minimum proportion {inference.min_proportion:g}, minimum coverage "
            f"{inference.min_coverage:g}, weights {_weights(inference.weights)}); where no rule "
            "applied, a number received the joint mean and a category stayed missing."
        )
    sentences.append(
        "A missing value belonged to no term, and a row was left out only for outcomes that it "
        "lacked."
    )
    if result.is_tested:
        inferred = ", so inferred values were never evidence" * bool(result.inferred_columns)
        sentences.append(f"Tests used only rows in which their columns were recorded{inferred}.")
    return sentences


def _search(result: Result) -> list[str]:
    return [
        "Weighting rows by the product of their memberships, we defined a rule's proportion (P) as "
        "the share of rows meeting its conditions that have its outcome, and its coverage (C) as "
        "the share of rows with the outcome that meet the conditions.",
        *(tests_and_search(result) if result.is_tested else [_greedy_search(result)]),
    ]


def _greedy_search(result: Result) -> str:
    mining = result.settings.mining
    demands = [f"P ≥ {mining.min_proportion:g}", f"C ≥ {mining.min_coverage:g}"]
    demands.append(
        f"P at least {mining.min_lift:g} times the outcome's base rate"
        if mining.min_lift > 1
        else "P above the outcome's base rate"
    )
    return (
        f"A greedy search built rules of at most {counted(mining.max_conditions, 'condition')}, "
        f"scoring P, C and brevity with weights {_weights(mining.weights)}, and required "
        f"{listed(demands)}; it found {counted(len(result.rules), 'rule')}."
    )


def spread_demand(result: Result) -> str:
    """The rows that a rule, an outcome or a column needs."""
    privacy, run = result.settings.privacy, result.joint_run
    fewest = counted(privacy.min_rows, "row")
    spread = Spread.of(privacy, len(run.holders) if run else privacy.min_sites)
    if result.format == 1 or spread.needed == spread.cap:
        return f"at least {fewest}"
    demand = f"at least {spread.needed:,} rows, counting at most {spread.cap:,} from each site"
    if run:
        return demand
    return f"{demand} (with under {privacy.min_sites} tables, fewer, but never under {fewest})"


def _spread(result: Result) -> list[str]:
    sentences = []
    if result.settings.privacy.min_rows:
        what = "rule, outcome and column" if result.count_step else "rule"
        sentences.append(f"Each {what} needed the support of {spread_demand(result)}.")
    if result.left_out:
        sentences.append(f"For want of rows we left out {listed(result.left_out)}.")
    return sentences


def _figures(result: Result) -> list[str]:
    return figures_and_marks(result) if result.is_tested else []


def _rounding(result: Result) -> list[str]:
    if not (step := result.count_step):
        return []
    sentences = [
        f"To limit disclosure, counts were rounded down to multiples of {step:,} (the multiple "
        f"cut to {result.ladder.digits} significant digits) and the "
        f"total to a multiple of {2 * step:,}, and all shares were worked out from the middles of "
        f"those steps; the {'search' if result.is_searched else 'test'} itself used exact sums."
    ]
    wide = (
        f"As the rules' counts overlapped closely, {result.step_factor} such steps were taken as "
        f"one, but hits and outcomes on the lowest were given as {step:,}."
    )
    thin = (
        "Where a rule had few exceptions outside one site, only that site's were counted, and its "
        f"figures allow for {result.slack:,} more."
    )
    return sentences + [wide] * (result.step_factor > 1) + [thin] * bool(result.slack)


def _publication(result: Result) -> list[str]:
    privacy, step, sentences = result.settings.privacy, result.count_step, _rounding(result)
    rates = f"P, C and base rates are reported rounded down to {counted(privacy.digits, 'decimal')}"
    if result.format > 1:
        rates += " (under 0.1, to at least two significant digits)"
    if privacy.min_rows:
        were = "may be" if step else "were"
        exceptions = counted(result.ladder.width + result.slack, "exception")
        rates += f", and as lower bounds where there {were} fewer than {exceptions}"
    return [*sentences, f"{rates}."]


def _limits(result: Result) -> list[str]:
    if result.is_tested:
        return limits(result)
    return [
        "The rules are descriptive and untested; the search involves no significance test, "
        "adjustment for site or validation on held-out data."
    ]


def _weights(weights: tuple[float, ...]) -> str:
    return listed([f"{weight:g}" for weight in weights])
