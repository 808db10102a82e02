"""A site's part in some hypotheses: a 2 × 2 table for each stratum, and what it adds up of them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from hushrules.base.arrays import Indices, Integers, Mask
from hushrules.mining.tested.significance import stratum_evidence
from hushrules.rules.phrases import Term
from hushrules.statistics.site import Fixed, Site, strata_of_rows
from hushrules.study.settings import Hypothesis
from hushrules.study.table import Table, is_known
from hushrules.study.terms import GRID, ONE_ROW, ColumnTerms

KIND = "hypotheses"
ODDS_GRID = 1 << 32


class LocalSums(NamedTuple):
    """Each has a last axis for the hypotheses.

    A table's cells are a and b with the conditions, c and d without; a and c have the outcome.
    """

    cells: Indices
    informative: Indices  # the same in the strata that have both arms and both outcomes
    meeting: Indices  # the rows of each stratum's smallest arm or outcome
    evidence: Indices  # U, V and K, for the outcome and then against it
    odds: Integers  # R, S, ΣPR, Σ(PS + QR) and ΣQS, on the grid of ODDS_GRID


def local_sums(
    hypotheses: Sequence[Hypothesis],
    columns: Mapping[str, ColumnTerms],
    adjust: Sequence[str],
    site: Site,
) -> LocalSums:
    fixed = tuple((name, columns[name]) for name in adjust)
    tables = site.recorded.table.total(partial(_tables, hypotheses, columns, fixed))
    a, b, c, d = tables = tables[:, tables.any(axis=(0, 2))]
    n, least_margin = a + b + c + d, np.min([a + b, c + d, a + c, b + d], axis=0)
    evidence = [
        stratum_evidence(*(total * ONE_ROW for total in (n, outcomes, a + b, hits))).sum(axis=1)
        for outcomes, hits in ((a + c, a), (b + d, b))
    ]
    return LocalSums(
        tables.sum(axis=1),
        (tables * (least_margin > 0)).sum(axis=1),
        least_margin.sum(axis=0),
        np.stack(evidence, axis=1),
        _odds_terms(*tables.astype(object)),
    )


def rows_meeting(
    terms: Sequence[Term], columns: Mapping[str, ColumnTerms], part: Table
) -> list[Mask]:
    return [part.membership(name, columns[name], label) >= GRID // 2 for name, label in terms]


def _tables(
    hypotheses: Sequence[Hypothesis], columns: Mapping[str, ColumnTerms], fixed: Fixed, part: Table
) -> Indices:
    """By cell, stratum and hypothesis."""
    strata, count = strata_of_rows(fixed, part)
    tables = []
    for hypothesis in hypotheses:
        knows = np.all([is_known(part.columns[name]) for name, _ in hypothesis.terms], axis=0)
        *conditions, outcome = rows_meeting(hypothesis.terms, columns, part)
        cells = 2 * ~np.all(conditions, axis=0) + ~outcome
        tables.append(np.bincount((cells * count + strata)[knows], minlength=4 * count))
    return np.stack(tables, axis=1).reshape(4, count, len(hypotheses))


def _odds_terms(a: Integers, b: Integers, c: Integers, d: Integers) -> Integers:
    """Mantel and Haenszel's sums, and those in Robins, Breslow and Greenland's variance."""
    n = np.maximum(a + b + c + d, 1)
    r, s, p, q = a * d, b * c, a + d, b + c
    terms = [(r, n), (s, n), (p * r, n * n), (p * s + q * r, n * n), (q * s, n * n)]
    return np.stack(
        [((2 * above * ODDS_GRID + below) // (2 * below)).sum(axis=0) for above, below in terms]
    )
