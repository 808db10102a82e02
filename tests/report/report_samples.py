"""Results for the report's tests."""

import polars as pl
from msgspec.structs import replace

from harness import THESIS
from hushrules.mining.job import mine_tables
from hushrules.mining.site_view import site_view
from hushrules.privacy.statement import mining_disclosure, privacy_statement
from hushrules.reading.reader import read_table
from hushrules.rules.result import JointRun, Result, Settings
from hushrules.rules.rule import Rule, quantify
from hushrules.study.loading import parse_study
from hushrules.study.settings import Column, Comparison, Inference, Mining, Privacy, Study
from hushrules.study.table import Table, missing_values
from hushrules.study.terms import ColumnTerms

SIZES = ("small", "middle", "large")
COLUMNS = {
    "age": ColumnTerms((40.0, 55.0, 70.0), SIZES),
    "sex": ColumnTerms(values=("female", "male")),
    "smoker": ColumnTerms(values=("no", "yes")),
    "disease": ColumnTerms(values=("no", "yes")),
}
OLD, YOUNG, MALE, FEMALE = ("age", "large"), ("age", "small"), ("sex", "male"), ("sex", "female")
SMOKER, ILL, WELL = ("smoker", "yes"), ("disease", "yes"), ("disease", "no")

AWKWARD_NAMES = (
    "<script>window.ran = true</script>",
    '"><img src=x onerror="window.ran = true">',
    "</style></title></svg></select><h6>",
    "' onfocus='window.ran = true",
    "=1+1",
    "[red]",
    "None",
    "{{ 6 * 7 }} &amp;",
    "収縮期血圧",
    "long" * 60,
)


def rule(conditions, target=ILL, p=0.8, c=0.6, base=0.4, bounds=()):
    return Rule(tuple(conditions), target, *quantify(p), p, c, base, bounds)


def result_of(rules, columns=COLUMNS, mining=None, privacy=None, **fields):
    targets = tuple(columns)[-1:]
    settings = Settings(
        targets, mining or Mining(), Inference(), Comparison(), privacy or Privacy()
    )
    defaults = {"study": "clinic", "rows": 1234, "fingerprint": "f00d" * 16, "settings": settings}
    return Result(columns=columns, rules=tuple(rules), **defaults | fields)


def joint_run(parties=3, holders=(0, 1, 2), names=()):
    disclosure = mining_disclosure(Study(columns={"age": Column("number")}))
    return JointRun(parties, holders, names, privacy_statement(disclosure, parties, names))


def clinic():
    """Rule 3 adds a condition to rule 1 without raising P. Rule 4 adds one and raises it."""
    return result_of(
        [
            rule([OLD], p=0.8, c=0.7),
            rule([MALE], p=0.6, c=0.9),
            rule([SMOKER, OLD], p=0.78, c=0.55),
            rule([MALE, SMOKER], p=0.95, c=0.5, bounds=("p",)),
            rule([FEMALE], WELL, p=0.7, c=0.65, base=0.59),
            rule([YOUNG], WELL, p=0.9, c=0.52, base=0.59),
        ],
        joint_run=joint_run(),
    )


def awkward():
    """Awkward names wherever a user's text can appear."""
    columns = {name: ColumnTerms(values=AWKWARD_NAMES) for name in AWKWARD_NAMES}
    columns["<b>"] = ColumnTerms(tuple(map(float, range(len(AWKWARD_NAMES)))), AWKWARD_NAMES)
    columns["<i>"] = ColumnTerms((1.0, 2.0), ("<h6>", '"&'))
    rules = [rule([("<b>", name)], (name, name)) for name in AWKWARD_NAMES]
    rules.append(
        rule([*rules[0].conditions, (AWKWARD_NAMES[-1], AWKWARD_NAMES[1])], rules[0].target)
    )
    result = result_of(
        rules,
        columns,
        study=AWKWARD_NAMES[2] + AWKWARD_NAMES[-1],
        inferred_columns=AWKWARD_NAMES,
        joint_run=joint_run(names=AWKWARD_NAMES[:3]),
        fingerprint=AWKWARD_NAMES[0],
        versions={AWKWARD_NAMES[1]: AWKWARD_NAMES[0]},
    )
    return replace(result, settings=replace(result.settings, targets=AWKWARD_NAMES))


def crowded(count):
    values = tuple(f"v{number}" for number in range(count))
    columns = {"code": ColumnTerms(values=values)} | COLUMNS
    rules = [
        rule([("code", value), OLD], (ILL, WELL)[i % 2], (50 + i % 47) / 100, (9 + i % 89) / 100)
        for i, value in enumerate(values)
    ]
    return result_of(rules, columns)


def partial_iris_view():
    """The thesis's four tables with absent columns, seen from the first. It lacks two."""
    lengths = ("sepal_length", "sepal_width", "petal_length", "petal_width")
    columns = {name: {"type": "number"} for name in lengths}
    columns["class"] = {"type": "category", "values": ["setosa", "versicolor", "virginica"]}
    study = parse_study({"name": "iris", "mining": {"absent_columns": "infer"}, "columns": columns})
    tables = []
    for path in sorted((THESIS / "iris_partial").glob("*.csv")):
        frame = pl.read_csv(path)
        held = {name: column for name, column in study.columns.items() if name in frame}
        known = read_table(frame, replace(study, columns=held, targets=tuple(held))).columns
        gaps = {name: missing_values(c, len(frame)) for name, c in study.columns.items()}
        tables.append(Table(gaps | dict(known), frozenset(study.columns) - set(held)))
    return site_view("party 0", study, tables[0], mine_tables(study, tables))
