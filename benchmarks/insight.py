"""How good the answers are: inferring absent columns, and rules applied to another hospital."""

from statistics import mean, stdev

import numpy as np
from msgspec.structs import replace

import hushrules
from benchmarks.runs import markdown
from hushrules.examples import HEART_STUDY, HEART_TABLES, IRIS_STUDY, IRIS_TABLES
from hushrules.mining.job import mine_tables
from hushrules.reading.reader import read_table
from hushrules.rules.result import Result
from hushrules.rules.similarity import compare_rules
from hushrules.study.table import Table, missing_values

# What each of the thesis's four parties lacks.
ABSENT = (
    {"petal_width", "class"},
    {"sepal_length", "petal_length"},
    {"sepal_length", "sepal_width", "class"},
    {"sepal_length"},
)
_LEAST_PER_CLASS = 5


def absent_columns(splits: int = 100) -> dict[str, list[float]]:
    """For each setting and random split of iris, the similarity to the complete data's rules."""
    study = hushrules.load_study(IRIS_STUDY)
    tables = [read_table(path, study) for path in IRIS_TABLES]
    pooled = {name: np.concatenate([t.columns[name] for t in tables]) for name in study.columns}
    complete = mine_tables(study, tables)
    random = np.random.default_rng(0)
    similarities: dict[str, list[float]] = {"infer": [], "skip": []}
    for _ in range(splits):
        owners = np.empty(len(pooled["class"]), int)
        for code in range(3):
            rows = random.permutation(np.flatnonzero(pooled["class"] == code))
            owners[rows] = np.repeat(range(len(ABSENT)), _sizes(len(rows), random))
        parties = []
        for party, absent in enumerate(ABSENT):
            columns = {name: values[owners == party] for name, values in pooled.items()}
            for name in absent:
                columns[name] = missing_values(study.columns[name], len(columns[name]))
            parties.append(Table(columns, frozenset(absent)))
        for setting, found in similarities.items():
            changed = replace(study, mining=replace(study.mining, absent_columns=setting))
            found.append(mean(by_target(mine_tables(changed, parties), complete).values()))
    return similarities


def _sizes(rows: int, random: np.random.Generator) -> np.ndarray:
    """Equally likely among all ways to give each party at least its least."""
    while True:
        cuts = np.sort(random.integers(rows + 1, size=len(ABSENT) - 1))
        if (sizes := np.diff([0, *cuts, rows])).min() >= _LEAST_PER_CLASS:
            return sizes


def by_target(first: Result, second: Result) -> dict[str, float]:
    """The similarity of the two results' rules for each target column."""
    return {
        target: compare_rules(
            *(
                [rule for rule in result.rules if rule.target[0] == target]
                for result in (first, second)
            ),
            first.settings.comparison,
        ).similarity
        for target in first.settings.targets
    }


def held_out_hospitals() -> dict[str, dict[str, float]]:
    """For each hospital, how the rules from the other three do on its rows."""
    sites = HEART_TABLES
    study = hushrules.load_study(HEART_STUDY)
    figures = {}
    for site in sites:
        others = [other for other in sites if other != site]
        answers = hushrules.predict(hushrules.mine(others, study), site)
        seen = np.concatenate([read_table(other, study).columns["disease"] for other in others])
        own = np.bincount(read_table(site, study).columns["disease"], minlength=2)
        figures[site.stem] = {
            "answered": answers.answered,
            "accuracy": answers.accuracy,
            "others' majority": own[np.bincount(seen).argmax()] / own.sum(),
            "own majority": own.max() / own.sum(),
        }
    return figures


def measure() -> str:
    text = "## Absent columns\n\n" + markdown(
        ["`absent_columns`", "Mean similarity", "Standard deviation"],
        [
            [f"`{setting}`", f"{mean(found):.3f}", f"{stdev(found):.3f}"]
            for setting, found in absent_columns().items()
        ],
    )
    text += "\n## Rules from three hospitals, applied to the fourth\n\n" + markdown(
        [
            "Held out",
            "Answered",
            "Accuracy",
            "Majority class of the three",
            "Its own majority class",
        ],
        [
            [site, *(f"{share:.1%}" for share in figures.values())]
            for site, figures in held_out_hospitals().items()
        ],
    )
    return text
