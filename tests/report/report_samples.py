"""Results for the report's tests."""

import polars as pl
from msgspec.structs import replace

from cases import Case
from harness import THESIS
from hushrules.mining.job import mine_tables
from hushrules.mining.site_view import site_view
from hushrules.privacy.statement import mining_disclosure, privacy_statement
from hushrules.reading.reader import read_table
from hushrules.rules.result import JointRun, OutcomeCount, Result, Settings, Waypoint
from hushrules.rules.rule import Rule, quantify
from hushrules.study.loading import parse_study
from hushrules.study.settings import (
    THESIS_DEFAULTS,
    Column,
    Comparison,
    Inference,
    Mining,
    Privacy,
    Study,
)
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


def old_rule(conditions, target=ILL, p=0.8, c=0.6, base=0.4, bounds=()):
    """As format 1 has it."""
    return Rule(tuple(conditions), target, *quantify(p), p, c, base, bounds)


def rule(*arguments, **figures):
    """As the thesis's search gives it."""
    old = old_rule(*arguments, **figures)
    return replace(old, hits=200, misses=50, lift=round(old.p / old.base, 2))


def passed(*arguments, expected=None, reverses=(), differs=False, **figures):
    """As the tested search gives it."""
    plain = rule(*arguments, **figures)
    expected = expected or plain.base
    return replace(
        plain,
        expected=expected,
        lift=round(plain.p / expected, 2),
        interval=(round(plain.p * 0.9, 6), min(round(plain.p * 1.1, 6), 1)),
        reverses_within=reverses,
        sites_differ=differs,
    )


def thesis(**settings):
    return Mining(**{"search": "thesis"} | THESIS_DEFAULTS | settings)


def result_of(rules, columns=COLUMNS, mining=None, privacy=None, **fields):
    targets = tuple(columns)[-1:]
    mining = mining or (Mining() if rules and rules[0].is_tested else thesis())
    settings = Settings(targets, mining, Inference(), Comparison(), privacy or Privacy())
    defaults = {"study": "clinic", "rows": 1234, "fingerprint": "f00d" * 16, "settings": settings}
    defaults["outcomes"] = (OutcomeCount(ILL, 490, 740),)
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


def ward():
    """Rule 2 refines rule 1, and rule 4 refines a step."""
    return result_of(
        [
            passed([MALE], p=0.6, c=0.9, expected=0.45, reverses=("age", "smoker"), differs=True),
            passed([MALE, SMOKER], p=0.8, c=0.3),
            passed([("age", "very large")], p=0.45, c=0.1, expected=0.18),
            passed([("age", "not small"), SMOKER], p=0.7, c=0.2),
        ],
        COLUMNS | {"age": replace(COLUMNS["age"], tails=(20.0, 95.0))},
        Mining(min_proportion=0.42),
        steps=(Waypoint((("age", "not small"),), ILL, 2),),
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
        passed([("code", value), OLD], (ILL, WELL)[i % 2], (50 + i % 47) / 100, (9 + i % 89) / 100)
        for i, value in enumerate(values)
    ]
    return result_of(rules, columns)


def partial_iris_view(search="thesis"):
    """The thesis's four tables with absent columns, seen from the first. It lacks two."""
    lengths = ("sepal_length", "sepal_width", "petal_length", "petal_width")
    columns = {name: {"type": "number"} for name in lengths}
    columns["class"] = {"type": "category", "values": ["setosa", "versicolor", "virginica"]}
    study = parse_study(
        {
            "name": "iris",
            "mining": {"absent_columns": "infer", "search": search},
            "columns": columns,
        }
    )
    tables = []
    for path in sorted((THESIS / "iris_partial").glob("*.csv")):
        frame = pl.read_csv(path)
        held = {name: column for name, column in study.columns.items() if name in frame}
        known = read_table(frame, replace(study, columns=held, targets=tuple(held))).columns
        gaps = {name: missing_values(c, len(frame)) for name, c in study.columns.items()}
        tables.append(Table(gaps | dict(known), frozenset(study.columns) - set(held)))
    return site_view("party 0", study, tables[0], mine_tables(study, tables))


def sites_case(cells, columns, absent=None, **mining):
    """Each site is a list of (count, row), and the last column is the target."""
    kinds = {
        name: {"type": "category", "values": list(values)} if values else {"type": "number"}
        for name, values in columns.items()
    }
    study = parse_study({"targets": [[*columns][-1]], "mining": mining, "columns": kinds})
    parts = [
        [dict(zip(columns, row, strict=True)) for count, row in site for _ in range(count)]
        for site in cells
    ]
    return Case(study, parts, absent or {})


def linked(x="a", z="p", scale=1):
    """One site's rows of x, z and y, in which x = a goes with y = y."""
    other = x and "b"
    counts = {(x, z, "y"): 40, (x, z, "n"): 10, (other, z, "y"): 12, (other, z, "n"): 38}
    if x is None:
        counts = {(None, z, "y"): 52, (None, z, "n"): 48}
    return [(count * scale, row) for row, count in counts.items()]


XZY = {"x": "ab", "z": "pq", "y": "ny"}


def view_of(case, party=0):
    return site_view("here", case.study, case.table(party), case.reference())


def listed(page):
    return list(map(int, page.locator("tbody tr:visible .number").all_text_contents()))
