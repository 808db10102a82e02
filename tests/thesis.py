"""The thesis's data and printed results."""

import json

import pytest

from harness import THESIS
from hushrules.examples import IRIS_STUDY

IRIS_COLUMNS = ["sepal_length", "sepal_width", "petal_length", "petal_width", "class"]


def expected(name):
    return json.loads((THESIS / "expected" / f"{name}.json").read_text())


def data_files(printed):
    return [
        (IRIS_STUDY.parents[1] if name.startswith("iris/") else THESIS) / name
        for name in printed["data"]
    ]


def write_study(folder, printed, reveal="rules"):
    is_wine = printed["data"] == ["wine.csv"]
    numbers = [f"A_{i:02}" for i in range(1, 14)] if is_wine else IRIS_COLUMNS[:4]
    classes = ["C1", "C2", "C3"] if is_wine else ["setosa", "versicolor", "virginica"]
    lines = [f"targets = {printed['targets']}", "[mining]", 'search = "thesis"']
    lines += [f"{key} = {json.dumps(value)}" for key, value in printed["mining"].items()]
    lines += ["[privacy]", "min_rows = 0", "digits = 6", f'reveal = "{reveal}"']
    lines += [f'[columns.{name}]\ntype = "number"' for name in numbers]
    lines += [f'[columns.class]\ntype = "category"\nvalues = {classes}']
    path = folder / "study.toml"
    path.write_text("\n".join(lines))
    return path


def assert_printed(rules, printed):
    assert [(r["if"], r["then"], r["quantifier"]) for r in rules] == [
        (r["if"], r["then"], r["quantifier"]) for r in printed
    ]
    for figure, tolerance in (("p", 2e-5), ("c", 2e-5), ("fit", 2e-4)):
        assert [r[figure] for r in rules] == pytest.approx(
            [r[figure] for r in printed], abs=tolerance
        )
