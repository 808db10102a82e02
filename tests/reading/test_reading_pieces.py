"""One query or file that is too large for memory."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from reading_samples import NUMBER, assert_mentions, category, refusal, study_of
from source_samples import STAYS, as_dta, as_parts, as_sqlite, assert_same_table, site_file, stays

import hushrules
from hushrules.base import limits
from hushrules.drafting.draft import draft_study
from hushrules.reading import body
from hushrules.reading.description import describe_table
from hushrules.reading.formats import database, frames, statistical
from hushrules.reading.parts import stored
from hushrules.reading.reader import read_parts, read_table
from hushrules.study.table import Table


def divide(monkeypatch, cells):
    monkeypatch.setattr(body, "PIECE_CELLS", cells)
    monkeypatch.setattr(stored, "PART_CELLS", cells)
    for module in (database, frames, statistical):
        monkeypatch.setattr(module, "_BATCH_CELLS", cells // 2)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    divide(monkeypatch, 600)


def as_parquet(frame, path):
    frame.write_parquet(path)
    return path


def as_folder(frame, path):
    return as_parts(frame, path, 2)


@pytest.mark.parametrize("write", [as_sqlite, as_parquet, as_dta, as_folder])
def test_pieces_give_what_the_whole_gives(tmp_path, write):
    frame = stays()
    source = write(frame, tmp_path / "a")
    assert not isinstance(read_parts(source, STAYS), Table)
    assert isinstance(read_parts(frame, STAYS), Table)
    assert_same_table(source, frame)
    assert draft_study([source]).text == draft_study([frame]).text
    found, expected = (describe_table(own, STAYS).splitlines() for own in (source, frame))
    assert found[2:-1] == expected[2:-1]
    result = hushrules.mine(frame, STAYS)
    assert result.rules and hushrules.mine(source, STAYS).rules == result.rules
    found, expected = (
        hushrules.predict(result, own, carry="patient_id").frame for own in (source, frame)
    )
    assert found.drop("row", "file", strict=False).equals(expected.drop("row"))


def test_checks_span_the_pieces(tmp_path, monkeypatch):
    def with_last(name, value, frame):
        return as_parquet(frame.with_columns(frame[name].scatter(399, value)), tmp_path / "a")

    path = with_last("patient_id", 7, stays())
    assert "such as 7 and 400" in refusal(path, STAYS)
    assert any("7 and 400" in notice for notice in draft_study([path]).notices)
    merged = site_file(tmp_path / "s.toml", path=path, person="patient_id", repeats="first")
    ages = (np.sort(read_table(own, STAYS).columns["age"]) for own in (merged, stays()[:399]))
    np.testing.assert_equal(*ages)

    sparse = stays().with_columns(pl.when(pl.col("patient_id") < 100).then("age"))
    assert_mentions(refusal(with_last("age", 999, sparse), STAYS), "row 400", "999 looks like")
    text = sparse.with_columns(dose=pl.col("age").cast(pl.String) + ".5")
    assert_mentions(refusal(with_last("dose", "5,5", text), STAYS), "to 400", "decimal mark")

    study = study_of(age=NUMBER, ward=category("east", other=True))
    first, *_, last = read_table(path := as_parquet(stays(), path), study).notices
    assert first.startswith(f"{path}, rows 1 to ") and 'to 400: in column "ward"' in last
    monkeypatch.setattr(limits, "MAX_FILE_ROWS", 9)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 9)
    assert read_parts(path, study).rows == 400
    monkeypatch.setattr(limits, "MAX_ROWS", 399)
    for source in (path, as_sqlite(stays(), tmp_path / "b")):
        assert "a site's limit of 399" in refusal(source, STAYS)


def test_memory_does_not_grow_with_a_querys_rows(tmp_path, monkeypatch):
    divide(monkeypatch, 20_000)
    peaks = []
    for rows in (12_000, 42_000):
        site = as_sqlite(stays(rows), tmp_path / f"{rows}.db")
        tracemalloc.start()
        assert read_parts(site, STAYS).rows > 0.8 * rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 10 * 30_000  # a row takes 48 bytes


def test_sqlite_takes_double_quotes_for_a_name_and_never_for_text(tmp_path):
    as_sqlite(stays(), tmp_path / "a")

    def asking(where):
        query = f"select * from stays where {where}"
        return site_file(tmp_path / "b.toml", database="sqlite:///a", query=query)

    older = read_table(asking("\"age\" > 50 and ward != 'it''s \"so\"'"), STAYS)
    assert 0 < older.rows < stays().height and older.columns["age"].min() > 50
    with pytest.raises(hushrules.InputError, match="no such column: agee"):
        read_table(asking('"agee" > 50'), STAYS)
