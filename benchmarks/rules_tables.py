"""Tables whose true rules are known, because they were made so, and real ones."""

import gzip
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import hushrules
from hushrules.app.api import resolve_study
from hushrules.examples import EXAMPLES, HEART_STUDY, HEART_TABLES
from hushrules.reading.reader import read_table
from hushrules.study.loading import parse_study
from hushrules.study.settings import Study
from hushrules.study.table import MISSING_CODE, Table

Data = tuple[Study, list[Table]]
Cells = dict[str, np.ndarray]  # numbers as floats, and categories as codes

SITES = 3
PLANTED = (
    {("amount", "very large")},
    {("account_age", "very small"), ("channel", "2")},
    {("abroad", "1"), ("night", "1"), ("new_device", "1")},
)
_ADULT_HEADER = (
    b"age,workclass,fnlwgt,education,education_num,marital_status,occupation,relationship,race,"
    b"sex,capital_gain,capital_loss,hours_per_week,native_country,income\n"
)


def as_data(cells: Cells, sites: np.ndarray, target: str = "y", **mining: Any) -> Data:
    """A study with the default settings, and each site's table."""
    columns: dict[str, dict[str, Any]] = {name: {"type": "number"} for name in cells}
    for name, values in list(cells.items()):
        if values.dtype.kind != "f":
            labels = list(map(str, range(max(int(values.max()), 1) + 1)))
            columns[name] = {"type": "category", "values": labels}
            cells = cells | {name: values.astype(np.int16)}
    study = parse_study({"columns": columns, "targets": [target], "mining": mining})
    return study, [rows_of(cells, sites == site) for site in range(SITES)]


def rows_of(cells: Mapping[str, np.ndarray], chosen: np.ndarray) -> Table:
    return Table({name: values[chosen] for name, values in cells.items()})


def _unrelated(random: np.random.Generator, rows: int, columns: int) -> Cells:
    """Normal and skewed numbers, and even and lopsided categories, in turn."""
    kinds = (
        lambda: random.normal(size=rows),
        lambda: random.integers(2, size=rows),
        lambda: random.lognormal(size=rows).round(1),
        lambda: random.choice(4, rows, p=[0.6, 0.25, 0.12, 0.03]),
    )
    return {f"x{index}": kinds[index % len(kinds)]() for index in range(1, columns)}


def noise(random: np.random.Generator, rows: int, columns: int, rate: float = 0.4) -> Data:
    cells = _unrelated(random, rows, columns) | {"y": random.random(rows) < rate}
    return as_data(cells, random.integers(SITES, size=rows))


def number_target(random: np.random.Generator, rows: int, columns: int) -> Data:
    cells = _unrelated(random, rows, columns) | {"y": random.lognormal(size=rows)}
    return as_data(cells, random.integers(SITES, size=rows))


def site_in_common(random: np.random.Generator, rows: int, columns: int) -> Data:
    """The outcome and every column differ between the sites, and are unrelated within each."""
    sites, cells = random.integers(SITES, size=rows), _unrelated(random, rows, columns)
    for name, values in cells.items():
        is_moved = random.random(rows) < 0.35 * sites
        cells[name] = values + sites if values.dtype.kind == "f" else np.where(is_moved, 1, values)
    return as_data(cells | {"y": random.random(rows) < 0.15 + 0.3 * sites}, sites)


def telling_gaps(random: np.random.Generator, rows: int, columns: int) -> Data:
    """Half of the values are missing in rows with the outcome, and a twentieth in the others."""
    y, cells = random.random(rows) < 0.4, _unrelated(random, rows, columns)
    for values in cells.values():
        is_gap = random.random(rows) < np.where(y, 0.5, 0.05)
        values[is_gap] = np.nan if values.dtype.kind == "f" else MISSING_CODE
    return as_data(cells | {"y": y}, random.integers(SITES, size=rows))


NULLS: dict[str, Callable[[np.random.Generator], Data]] = {
    "Noise, 100 × 10": lambda random: noise(random, 100, 10),
    "Noise, 300 × 40": lambda random: noise(random, 300, 40),
    "Noise, 1,000 × 20": lambda random: noise(random, 1000, 20),
    "Noise, 10,000 × 40": lambda random: noise(random, 10_000, 40),
    "A 2% outcome, 3,000 × 14": lambda random: noise(random, 3000, 14, rate=0.02),
    "A number as the target, 1,000 × 14": lambda random: number_target(random, 1000, 14),
    "Only the site in common, 1,000 × 14": lambda random: site_in_common(random, 1000, 14),
    "Gaps that follow the outcome, 1,000 × 14": lambda random: telling_gaps(random, 1000, 14),
}


def fraud(rows: int = 1_000_000, seed: int = 0) -> Data:
    """14 columns. About 0.3% of the rows are fraud, most of them by one of the PLANTED patterns."""
    random = np.random.default_rng(seed)
    amount, age = random.lognormal(4, 1, rows), random.gamma(4, 300, rows)
    channel = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    abroad, night, new_device = (random.random(rows) < share for share in (0.1, 0.15, 0.1))
    risk = (
        0.0006
        + 0.04 * (amount > np.quantile(amount, 0.98))
        + 0.2 * ((age < np.quantile(age, 0.02)) & (channel == 2))
        + 0.54 * (abroad & night & new_device)
    )
    cells = {"amount": amount, "account_age": age, "channel": channel, "abroad": abroad}
    cells |= {"night": night, "new_device": new_device, **_unrelated(random, rows, 8)}
    cells["fraud"] = random.random(rows) < risk
    return as_data(cells, random.integers(SITES, size=rows), "fraud")


def wide(rows: int = 10_000, columns: int = 100) -> pl.DataFrame:
    """Numbers, every one of which says something of the class, so that every beam is full."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=rows)
    values = random.normal(size=(rows, columns - 1)) + np.outer(
        y, random.uniform(0.3, 1, columns - 1)
    )
    frame = pl.DataFrame(values.round(3), schema=[f"x{index}" for index in range(1, columns)])
    return frame.with_columns(pl.Series("y", ["no", "yes"]).gather(y))


def adult(data: Path) -> pl.DataFrame:
    text = gzip.decompress((data / "adult.data.gz").read_bytes()).replace(b", ", b",").strip()
    return pl.read_csv(_ADULT_HEADER + text, null_values="?")


def heart() -> Data:
    study = hushrules.load_study(HEART_STUDY)
    return study, [read_table(path, study) for path in HEART_TABLES]


def dealt(source: object, target: str, study: Path | None = None) -> Data:
    """A table's rows, dealt out in turn. Unless there is a study, it is drafted."""
    resolved = resolve_study(study, [source], [target], "mine")
    table = read_table(source, resolved)
    turns = np.arange(table.rows) % SITES
    return resolved, [rows_of(table.columns, turns == site) for site in range(SITES)]


def bank(data: Path) -> Data:
    return dealt(data / "bank.csv", "y=yes", EXAMPLES["bank"][0])


def real_tables(data: Path | None) -> Iterator[tuple[str, Data]]:
    """Each has one value as its target."""
    from sklearn import datasets

    study, tables = heart()
    yield "heart", (study.with_targets(["disease=yes"]), tables)
    bundled = {
        "breast cancer": (datasets.load_breast_cancer, lambda y: y == 0),
        "diabetes": (datasets.load_diabetes, lambda y: y > np.median(y)),
        "wine": (datasets.load_wine, lambda y: y == 1),
        "digits": (datasets.load_digits, lambda y: y == 3),
    }
    for name, (load, is_outcome) in bundled.items():
        x, y = load(return_X_y=True)
        cells = {f"x{index}": values for index, values in enumerate(x.T)} | {"y": is_outcome(y)}
        yield name, as_data(cells, np.arange(len(y)) % SITES, "y=1")
    if data:
        yield "bank", bank(data)
        yield "adult", dealt(adult(data), "income=>50K")
        # The lifeboat and the body's number would give the answer away.
        passengers = pl.read_excel(data / "titanic3.xls").drop("boat", "body")
        yield "titanic", dealt(passengers, "survived=1")
        for colour in ("red", "white"):
            wines = pl.read_csv(
                data / f"winequality-{colour}.csv", separator=";", infer_schema_length=None
            )
            wines = wines.with_columns(quality=(pl.col("quality") >= 7).cast(int))
            yield f"{colour} wine", dealt(wines, "quality=1")
