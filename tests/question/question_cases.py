"""Studies with hypotheses, and sites' tables made from counts."""

import numpy as np

from hushrules.describing.job import describe_tables
from hushrules.mining.job import mine_tables
from hushrules.study.loading import parse_study
from hushrules.study.table import Table

FLAG = {"type": "category", "values": ["yes", "no"]}
TREATED = {"if": [["arm", "yes"]], "then": ["event", "yes"]}


def trial(min_rows=5, hypotheses=(TREATED,), extra=(), min_sites=3, **mining):
    document = {
        "columns": dict.fromkeys(["arm", "event", *extra], FLAG),
        "mining": {"search": "none", **mining},
        "privacy": {"min_rows": min_rows, "min_sites": min_sites},
        "hypotheses": list(hypotheses),
    }
    return parse_study(document).read_by("mine")


def table_of(study, counts):
    """`counts` has an axis for each column, on which a place past its values is a gap."""
    counts, columns = np.asarray(counts), {}
    places = np.unravel_index(np.repeat(np.arange(counts.size), counts.reshape(-1)), counts.shape)
    for (name, column), codes in zip(study.columns.items(), places, strict=True):
        columns[name] = np.where(codes < len(column.categories), codes, -1).astype(np.int16)
    return Table(columns)


def findings(study, sites):
    return mine_tables(study, [table_of(study, counts) for counts in sites]).hypotheses


def survey(values, groups, min_sites=3):
    """A column x, by a target y."""
    columns = {
        name: {"type": "category", "values": list(range(count))}
        for name, count in (("x", values), ("y", groups))
    }
    document = {"columns": columns, "targets": ["y"], "privacy": {"min_sites": min_sites}}
    return parse_study(document).read_by("describe")


def described(study, sites):
    return describe_tables(study, [table_of(study, counts) for counts in sites])
