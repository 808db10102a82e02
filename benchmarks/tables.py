"""Synthetic tables of any size: number columns that depend on a three-valued class."""

from pathlib import Path

import numpy as np
import polars as pl

CLASSES = ["a", "b", "c"]
_CHUNK_ROWS = 500_000


def write_table(path: Path, rows: int, columns: int = 14, seed: int = 0) -> None:
    """Write a CSV file of `columns` columns, the last of them `class`."""
    centres = np.random.default_rng(0).uniform(-1.2, 1.2, (len(CLASSES), columns - 1))
    random = np.random.default_rng(seed + 1)
    with path.open("wb") as file:
        for start in range(0, rows, _CHUNK_ROWS):
            classes = random.integers(len(CLASSES), size=min(_CHUNK_ROWS, rows - start))
            values = centres[classes] + random.normal(size=(len(classes), columns - 1))
            frame = pl.DataFrame(values.round(3), schema=_number_names(columns))
            frame = frame.with_columns(pl.Series("class", CLASSES).gather(classes))
            frame.write_csv(file, include_header=start == 0)


def study_text(columns: int = 14, settings: str = "") -> str:
    """A study for those tables, with `class` as the target."""
    numbers = "".join(f'[columns.{name}]\ntype = "number"\n' for name in _number_names(columns))
    return (
        f'name = "synthetic"\ntargets = ["class"]\n{settings}{numbers}'
        f'[columns.class]\ntype = "category"\nvalues = {CLASSES}\n'
    )


def _number_names(columns: int) -> list[str]:
    return [f"x{index}" for index in range(1, columns)]
