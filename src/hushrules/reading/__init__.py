"""Reading a site's table as the study describes it."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl

from hushrules.spelling import value_key
from hushrules.study import Study
from hushrules.table import MISSING_CODE, Table, missing_values

__all__ = ["read_table"]


def read_table(source: object, study: Study, *, optional: frozenset[str] = frozenset()) -> Table:
    path = Path(str(source))
    site = tomllib.loads(path.read_text()) if path.suffix == ".toml" else {"path": path.name}
    header = site.get("header")
    frame = pl.read_csv(
        path.parent / site["path"], infer_schema=False, has_header=not header, new_columns=header
    )
    columns, absent = {}, set()
    for name, column in study.columns.items():
        own = site.get("columns", {}).get(name, {})
        origin = own.get("source", name)
        if name in site.get("absent", ()) or (name in optional and origin not in frame.columns):
            absent.add(name)
            columns[name] = missing_values(column, frame.height)
            continue
        missing = {"", "na", "n/a", "nan", "null", "?", *map(value_key, own.get("missing", ()))}
        recode = {value_key(k): value_key(v) for k, v in own.get("recode", {}).items()}
        keys = [value_key(cell or "") for cell in frame[origin]]
        cells = [None if key in missing else recode.get(key, key) for key in keys]
        if column.is_number:
            columns[name] = np.array([np.nan if c is None else float(c) for c in cells])
        else:
            listed = [value_key(value) for value in column.values]
            codes = [MISSING_CODE if c is None else listed.index(c) for c in cells]
            columns[name] = np.array(codes, np.int16)
    return Table(columns, frozenset(absent))
