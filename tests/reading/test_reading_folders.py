"""A pattern or a folder as one table."""

import gzip
import tracemalloc

import numpy as np
import polars as pl
import pytest
from reading_samples import STUDY, assert_mentions, cells, drafted, refusal, write
from source_samples import STAYS, as_csv, as_parts, as_sav, assert_same_table, site_file, stays

import hushrules
import protocols
from hushrules.base import limits
from hushrules.base.errors import InputError
from hushrules.drafting.draft import draft_study
from hushrules.mining.job import mine_tables
from hushrules.reading import people
from hushrules.reading.description import describe_table
from hushrules.reading.parts import stored
from hushrules.reading.reader import read_parts, read_table
from hushrules.reading.sources import Origin
from hushrules.statistics import ranks


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(stored, "PART_CELLS", 500)


def folder_of(tmp_path, *texts):
    (folder := tmp_path / "files").mkdir(exist_ok=True)
    for number, text in enumerate(texts):
        write(folder, text, name=f"{number}.csv")
    return folder


def test_folders_and_patterns(tmp_path):
    frame, home = stays(), tmp_path / "ward [a]"
    home.mkdir()
    plain, folder = as_csv(frame, tmp_path / "a.csv"), as_parts(frame, home / "parts")
    for name in ("_SUCCESS", ".part-8.parquet.crc", "~$open.xlsx", "site.toml"):
        (folder / name).touch()
    (folder / "the newest.parquet").symlink_to("part-12.parquet")
    assert len(list(read_parts(folder, STAYS).tables())) > 5
    for pattern in ("parts", "parts/*.parquet", "**/part-*", "p?rts"):
        assert_same_table(home / pattern, plain)
        assert_same_table(site_file(home / "s.toml", path=pattern), plain)
    assert "no file" in refusal(folder / "*.csv")
    assert draft_study([folder]).text == draft_study([plain]).text
    described, expected = (describe_table(own, STAYS).splitlines() for own in (folder, plain))
    assert described[0].endswith("rows in 5 files") and described[2:-1] == expected[2:-1]
    (folder / "_delta_log").mkdir()
    assert "deleted rows" in refusal(folder, STAYS)


def test_the_python_api_takes_folders(tmp_path):
    frames = [stays(seed=site) for site in range(3)]
    folders = [as_parts(frame, tmp_path / str(site)) for site, frame in enumerate(frames)]
    result = hushrules.mine(frames, STAYS)
    assert hushrules.mine(folders, STAYS).rules == result.rules
    assert protocols.rehearse([folders[0], *frames[1:]], STAYS).rules == result.rules
    answers, expected = (
        hushrules.predict(result, own[0], carry="patient_id").frame for own in (folders, frames)
    )
    assert answers.drop("file", "row").equals(expected.drop("row"))
    assert answers.row(80)[:2] == (str(folders[0] / "part-9.parquet"), 1)


def test_files_of_any_format_and_column_order(tmp_path):
    frame, folder = stays(), folder_of(tmp_path)
    as_sav(frame[:100], folder / "a.sav")
    (folder / "b.gz").write_bytes(gzip.compress(frame[100:300, ::-1].write_csv().encode()))
    as_csv(frame[:0], folder / "c.csv")
    frame[300:].write_parquet(folder / "d.parquet")
    assert_same_table(folder, frame)
    by_position = site_file(tmp_path / "s.toml", "person = 1", path=folder)
    assert_mentions(refusal(by_position, STAYS), "b.gz", "another order")


def test_partitions_are_columns(tmp_path):
    frame = stays().sort("ward", maintain_order=True)
    for (ward,), own in frame.group_by("ward"):
        name = "__HIVE_DEFAULT_PARTITION__" if ward is None else ward.replace("ö", "%C3%B6")
        as_parts(own.drop("ward"), tmp_path / f"ward={name}", 1)
    assert_same_table(tmp_path, frame)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("x,d\n1,a\n", ["1.csv: this file has other columns than", 'lacks "c" and adds "d"']),
        ("x,c,d\n1,a,1\n", ["1.csv", "0.csv", 'adds "d"']),
        ("x,c\n1,a\nbad,a\n", ['1.csv, row 3, column "x"']),
        ("x;c\n1,5;a\n", ["1.csv", "another decimal mark", "0.csv"]),
        ("x,c\n130 lb,a\n", ["1.csv", '"lb", but the unit "kg"']),
        ("x,c\n130,a\n", ["1.csv", 'no unit, but the unit "kg"']),
        ("x,c\n999 kg,a\n", ['1.csv, row 2, column "x": 999 looks like a code']),
        ("", ["1.csv", "no table"]),
    ],
)
def test_a_file_that_does_not_fit(tmp_path, second, expected):
    first = "x,c\n" + "".join(f"{60 + row / 4} kg,a\n" for row in range(30))
    assert_mentions(refusal(folder_of(tmp_path, first, second)), *expected)


def test_skipped_rows_notices_and_the_row_limit(tmp_path, monkeypatch):
    folder = folder_of(tmp_path, *["Title\nx,c\nkg,\n1,a\n2,b\n"] * 3)
    site = site_file(tmp_path / "s.toml", "skip_rows = [3]", path=folder)
    assert cells(site)["x"] == [1, 2] * 3
    alike, notice = read_table(site, STUDY).notices
    assert_mentions(alike, "1.csv and 1 other file", "seem to be those of")
    assert "0.csv and 2 other files: skipped 1 row" in notice
    monkeypatch.setattr(limits, "MAX_ROWS", 5)
    assert "limit of 5" in refusal(site)
    assert "every file" in refusal(site_file(site, "skip_rows = [3, 5]", path=folder))


@pytest.mark.parametrize("name", ["part-8.csv", "part-8 (1).sav", "part-8 - Copy.csv", "old/x"])
def test_a_copy_of_a_file(tmp_path, name):
    rows = 80 if "/" in name else 8  # few rows need the name too
    frame = stays(5 * rows).drop("patient_id")
    folder = as_parts(frame, tmp_path / "parts")
    (folder / "old").mkdir()
    (as_sav if name.endswith("sav") else as_csv)(frame[:rows], folder / name)
    assert_mentions(refusal(folder, STAYS), name, "part-8.parquet", "count twice")


@pytest.mark.parametrize("name", ["0.csv~", "0.csv.bak", "0.csv.tmp", "0.csv._COPYING_"])
def test_an_unfinished_or_earlier_copy(tmp_path, name):
    folder = folder_of(tmp_path, "x,c\n1,a\n2,b\n")
    write(folder, "x,c\n1,a\n", name=name)
    assert_mentions(refusal(folder), name, "count twice")
    assert cells(folder / "*.csv")["x"] == [1, 2]


def test_a_file_that_changes_after_it_was_listed(tmp_path):
    origin = Origin.of(folder_of(tmp_path, "x,c\n1,a\n"), STUDY)
    folder_of(tmp_path, "x,c\n1,a\n2,b\n")
    with pytest.raises(InputError, match="changed during the run"), origin.open(origin.files[0]):
        pass
    alone = Origin.of(origin.files[0].path, STUDY)
    with pytest.raises(InputError, match="changed during the run"), alone.open():
        folder_of(tmp_path, "x,c\n")


def test_a_person_in_two_files(tmp_path):
    folder = as_parts(stays(), tmp_path / "parts")
    as_csv(stays()[6].with_columns(pl.col("patient_id").cast(pl.Float64)), folder / "z.csv")
    places = f"7 of {folder / 'part-8.parquet'} and 2 of {folder / 'z.csv'}"
    assert places in refusal(folder, STAYS)
    assert any(places in notice for notice in draft_study([folder]).notices)


def test_people_whose_first_hashes_meet_are_not_one(tmp_path, monkeypatch):
    hashed = people._hashed

    def weakened(*arguments):
        first, second = hashed(*arguments)
        return first & np.uint64(0xFFF << 52), second

    monkeypatch.setattr(people, "_hashed", weakened)
    assert_same_table(as_parts(stays(), tmp_path / "parts"), stays())


@pytest.mark.parametrize("which", ["first", "last"])
def test_each_persons_rows_are_merged_across_files(tmp_path, which):
    persons = np.random.default_rng(1).integers(150, size=400)
    frame = stays().with_columns(patient_id=pl.Series(persons).replace(list(range(9)), [None]))
    sources = as_parts(frame, tmp_path / "parts"), as_csv(frame, tmp_path / "a.csv")
    found, expected = (
        cells(site_file(tmp_path / "s.toml", path=own, person="patient_id", repeats=which), STAYS)
        for own in sources
    )
    assert 140 < len(expected["age"]) < 180
    rows = [sorted(map(repr, zip(*own.values(), strict=True))) for own in (found, expected)]
    assert rows[0] == rows[1]


def test_a_draft_withholds_one_persons_value_from_many_files(tmp_path):
    texts = [f"patient_id,x,c\n1,0.5,rare\n{10 + n},1.5,a\n{30 + n},2.5,b\n" for n in range(8)]
    column = drafted(folder_of(tmp_path, *texts)).columns["c"]
    assert (column.values, column.other) == (("a", "b"), True)


def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "PART_CELLS", 40_000)
    monkeypatch.setattr(ranks, "_MERGED_VALUES", 10_000)
    peaks = []
    for files in (4, 24):
        folder = as_parts(stays(5_000 * files), tmp_path / str(files), files)
        tracemalloc.start()
        assert mine_tables(STAYS, [read_parts(folder, STAYS)]).rules
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 4 * 100_000  # a row takes 20 bytes
