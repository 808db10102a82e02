"""Small seeded tables, and ways to run on them, for the collaboration tests."""

import json
import sys

import numpy as np
import polars as pl

from harness import free_base_port

COLLABORATE = [sys.executable, "-m", "protocols.collaborate"]
NUMBER = {"type": "number"}
CLASSES = ["a", "b", "c"]


def blobs(rows, seed=0, width=4):
    """Three classes that lie well apart."""
    random = np.random.default_rng(seed)
    labels = np.arange(rows) % 3
    points = random.normal(size=(rows, width)) + 4 * np.eye(3, width)[labels]
    frame = pl.DataFrame(points, [f"x{place}" for place in range(width)], orient="row")
    return frame.with_columns(label=pl.Series(np.array(CLASSES)[labels]))


def patients(rows, seed=0, width=6):
    """Two classes that overlap, as diagnoses do."""
    random = np.random.default_rng(seed)
    points = random.normal(size=(rows, width))
    is_ill = points[:, 0] + 2 * random.normal(size=rows) > 0
    return pl.DataFrame(points).with_columns(label=np.where(is_ill, "ill", "well"))


def split(frame, *sizes):
    return [frame[end - size : end] for size, end in zip(sizes, np.cumsum(sizes), strict=True)]


def study_for(frame, min_rows=5, min_sites=3, **collaboration):
    columns = {
        column.name: NUMBER
        if column.dtype.is_numeric()
        else {"type": "category", "values": sorted(column.drop_nulls().unique())}
        for column in frame
    }
    return {
        "targets": ["label"],
        "privacy": {"min_rows": min_rows, "min_sites": min_sites},
        "collaboration": {"method": "secure"} | collaboration,
        "columns": columns,
    }


def scorecard_study(frame, min_rows=5, **settings):
    return study_for(frame, min_rows, **{"method": "scorecard"} | settings)


def hub_study(frame, **collaboration):
    small = {"min_sites": 2, "method": "hub", "first_anchors": 60, "second_anchors": 151}
    return study_for(frame, **small | collaboration)


def awkward(rows=120):
    """Extreme units, gaps, constants and rarities. Its last four rows have no label, and the
    four before them a rare one."""
    frame, row = blobs(rows), pl.int_range(rows)
    return frame.select(
        huge=pl.col("x0") * 1e99,
        tiny=pl.col("x1") * -1e-95,
        offset=pl.col("x2") + 1e14,
        gappy=pl.when(row % 4 > 0).then("x3"),
        constant=pl.lit(0.1),
        nine_known=pl.when(row < 9).then("x3"),
        ten_known=pl.when(row < 10).then("x3"),
        four_nonzero=pl.when(row < 4).then("x3").otherwise(0),
        five_nonzero=pl.when(row < 5).then("x3").otherwise(0),
        unlabelled_only=pl.when(row >= rows - 4).then("x3").otherwise(1),
        colour=pl.when(row < 4).then(pl.lit("rare")).when(row % 2 == 0).then(pl.lit("red")),
        nearly_all=pl.when(row < 4).then(pl.lit("no")).otherwise(pl.lit("yes")),
        label=pl.when(row < rows - 8).then("label").when(row < rows - 4).then(pl.lit("d")),
    )


def ledger_in(folder):
    return [json.loads(line) for line in (folder / "ledger.jsonl").read_text().splitlines()]


def one_by_one(folder, study, arguments, program=COLLABORATE):
    """A command for each party, as if in terminals of their own."""
    shared = ["-M", len(arguments), "-B", free_base_port()]
    shared += ["--study", write_study(folder / "study.toml", study)]
    return [[*program, *shared, "-I", index, *own] for index, own in enumerate(arguments)]


def write_study(path, study):
    """As TOML, whose strings, numbers, flags and lists are spelled as in JSON."""

    def lines(key, value):
        if not isinstance(value, dict):
            return [f"{key} = {json.dumps(value)}\n"]
        return [line for name, item in value.items() for line in lines(f"{key}.{name}", item)]

    path.write_text("".join(line for item in study.items() for line in lines(*item)))
    return path


def write_tables(folder, frames, stem="table"):
    paths = [folder / f"{stem}{place}.csv" for place in range(len(frames))]
    for frame, path in zip(frames, paths, strict=True):
        frame.write_csv(path)
    return paths
