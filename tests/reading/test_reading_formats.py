"""Compressed text, and the files of SPSS, Stata and SAS."""

import bz2
import gzip
import importlib
import lzma
import sys
import tarfile
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reading_samples import NUMBER, assert_mentions, category, cells, drafted, refusal, study_of
from source_samples import (
    STAYS,
    as_csv,
    as_dta,
    as_sas,
    as_sav,
    assert_same_table,
    site_file,
    stays,
)

from hushrules.base import limits
from hushrules.base.errors import InputError
from hushrules.reading.formats import compressed, statistical
from hushrules.reading.reader import read_table

zstd = importlib.import_module(compressed._ZSTD)
SMOKER = {"smoker": {1: "No", 2: "Yes", 9: "Refused"}}


@pytest.mark.parametrize("module", [gzip, bz2, lzma, zstd])
def test_compressed_text(tmp_path, module):
    plain, path = as_csv(stays(), tmp_path / "a.csv"), tmp_path / "packed"
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        path.write_bytes(module.compress(plain.read_text("utf-8").encode(encoding)))
        assert_same_table(path, plain)
    path.write_bytes(path.read_bytes()[:-30])
    assert "cannot be unpacked" in refusal(path, STAYS)


def test_archives_and_what_they_unpack_to(tmp_path, monkeypatch):
    plain = as_csv(stays(), tmp_path / "a.csv")
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(plain, "export/a.csv")
        archive.writestr("__MACOSX/export/._a.csv", "")
    assert_same_table(tmp_path / "a.zip", plain)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(plain, "a.csv")
    assert "Unpack it first" in refusal(tmp_path / "a.tgz", STAYS)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", plain.stat().st_size - 1)
    assert "unpacks to more than the limit" in refusal(tmp_path / "a.zip", STAYS)


@pytest.mark.parametrize(
    ("write", "name", "options"),
    [
        (as_sav, "a.sav", {}),
        (as_sav, "a.sav", {"row_compress": True}),
        (as_sav, "a.zsav", {"compress": True}),
        (as_dta, "a.dta", {}),
        (as_dta, "a.dta", {"version": 12}),
        (as_sas, "a.sas7bdat", {}),
    ],
)
def test_statistical_files(tmp_path, monkeypatch, write, name, options):
    frame = stays()
    if "version" in options:  # from before Stata had Unicode
        frame = frame.filter(pl.col("ward") != "nörth")
    path, plain = write(frame, tmp_path / name, **options), as_csv(frame, tmp_path / "a.csv")
    for batch in (10**7, 600, 900):
        monkeypatch.setattr(statistical, "_BATCH_CELLS", batch)
        assert_same_table(path, plain)
    whole = path.read_bytes()
    for length in (100, len(whole) // 2, len(whole) * 9 // 10):
        path.write_bytes(whole[:length])
        assert "Export it again" in refusal(path, STAYS)


@pytest.mark.parametrize(
    ("write", "form"), [(as_sav, "SDATE10"), (as_sav, "YMDHMS19"), (as_dta, "%tdnn/dd/CCYY")]
)
def test_dates_in_any_display_format(tmp_path, write, form):
    assert_same_table(write(stays(), tmp_path / "a", variable_format={"admitted": form}), stays())


def test_declared_missing_values_and_short_floats(tmp_path):
    study = study_of(x=NUMBER, c=category("a", "b"))
    frame = pl.DataFrame({"x": [5.1, -1, 97, 98], "c": ["a", "b", "zz", "a"]})
    ranges = {"x": [-1, {"lo": 97, "hi": 99}], "c": ["zz"]}
    read = cells(as_sav(frame, tmp_path / "a.sav", missing_ranges=ranges), study)
    assert read == {"x": [5.1, None, None, None], "c": ["a", "b", None, "a"]}
    frame = pd.DataFrame({"x": pd.Series([5.1, "a"], dtype=object), "c": ["a", "b"]})
    path = as_dta(frame, tmp_path / "a.dta", missing_user_values={"x": ["a"]})
    assert cells(path, study)["x"] == [5.1, None]
    frame.assign(x=np.float32([5.1, 7])).to_stata(path)
    assert cells(path, study)["x"] == [5.1, 7]


@pytest.mark.parametrize("write", [as_sav, as_dta])
def test_a_study_lists_codes_or_labels(tmp_path, write):
    frame = pl.DataFrame({"x": [1.5] * 4, "smoker": [1, 2, 9, None]})
    path = write(frame, tmp_path / "file", variable_value_labels=SMOKER)

    def read(*values, lines="", **keys):
        study = study_of(x=NUMBER, smoker=category(*values) | keys)
        return cells(site_file(tmp_path / "s.toml", lines, path=path), study)["smoker"]

    assert read("1", "2", "9") == ["1", "2", "9", None]
    assert read("yes", "no", "refused") == ["no", "yes", "refused", None]  # so 1 is no yes
    assert read("true", "false", lines="missing = [9]") == ["false", "true", None, None]
    assert read("yes", "no", lines='missing = ["refused"]') == ["no", "yes", None, None]
    swapped = {"meanings": {"1": "yes", "2": "no"}}
    with pytest.raises(InputError, match='"No" has the code "1", but "2" in the study'):
        read("1", "2", "9", **swapped)
    recode = "[columns.smoker]\nrecode = { 1 = 2, 2 = 1 }"
    assert read("1", "2", "9", lines=recode, **swapped) == ["2", "1", "9", None]


def labelled(path, codes, labels, write=as_sav, **options):
    frame = pd.DataFrame({"x": np.arange(len(codes)) / 8, "c": pd.Series(codes, dtype=object)})
    return write(frame, path, variable_value_labels={"c": labels}, **options)


def test_codes_and_labels_that_could_be_mistaken(tmp_path):
    path = tmp_path / "a"

    def coded(*values, **keys):
        return study_of(x=NUMBER, c=category(*values) | keys)

    stray = labelled(path, [1, 2, 0], {1: "no", 2: "yes"})
    assert '"0" is not among' in refusal(stray, coded("no", "yes"))
    recoded = site_file(tmp_path / "s.toml", "columns.c.recode = { 0 = 'yes' }", path=stray)
    assert cells(recoded, coded("no", "yes"))["c"] == ["no", "yes", "yes"]
    site_file(recoded, "missing = [0]\ncolumns.c.recode = { yes = 'a', no = 'b' }", path=stray)
    assert cells(recoded)["c"] == ["b", "a", None]

    for labels in ({0: "1", 1: "0"}, {0: "yes", 1: "no"}):  # as Stata's encode makes them
        assert "could be either" in refusal(labelled(path, [0, 1] * 9, labels), coded("0", "1"))
        assert cells(path, drafted(path))["c"][:2] == ["0", "1"]

    shared = labelled(path, [1, 2, 8] * 9 + [9], {1: "a", 2: "b", 8: "else", 9: "else"})
    study = drafted(shared)
    assert not any("check that" in notice for notice in read_table(shared, study).notices)
    assert "but" in refusal(labelled(path, [1, 2], {1: "b", 2: "a"}), study)
    twice = labelled(path, [1, 8], {1: "a", 8: "else", 9: "else"})
    assert cells(twice, coded("1", "8", meanings={"8": "else"}))["c"] == ["1", "8"]
    (notice,) = read_table(twice, coded("1", "8", meanings={"1": "b"})).notices
    assert '1 is "a" here and "b" there' in notice

    (folder := tmp_path / "waves").mkdir()
    labelled(folder / "1.sav", [1, 2], {1: "east", 2: "west"})
    labelled(folder / "2.sav", [1, 1, 2], {1: "west", 2: "yard"})
    assert_mentions(refusal(folder, coded("1", "2")), "2.sav", '"west" has the code "1", but "2"')
    assert cells(folder, coded("east", "west", "yard"))["c"] == ["east", *["west"] * 3, "yard"]


def test_a_number_whose_label_is_another_number(tmp_path):
    study = study_of(x=NUMBER, c=NUMBER)
    path = labelled(tmp_path / "a", [1, 2], {1: "0", 2: "1"})
    assert "either could be the number" in refusal(path, study)
    for lines in ("offset = -1", "recode = { 1 = 0, 2 = 1 }"):
        site = site_file(tmp_path / "s.toml", f"columns.c.{lines}", path=path)
        assert cells(site, study)["c"] == [0, 1]
    assert cells(labelled(path, [1, 2], {1: "1.0", 2: "most"}), study)["c"] == [1, 2]


def test_missing_takes_a_label_in_any_column(tmp_path):
    path = labelled(tmp_path / "a", [1, 2, 3] * 9, {1: "a", 2: "b", 3: "Refused"})
    site = site_file(tmp_path / "s.toml", 'missing = ["refused"]', path=path)
    assert cells(site, study_of(x=NUMBER, c=NUMBER))["c"][:3] == [1, 2, None]
    assert drafted(site).columns["c"].values == ("1", "2")
    assert cells(site, drafted(site))["c"][:3] == ["1", "2", None]


@pytest.mark.parametrize(
    ("write", "code", "option"),
    [(as_sav, 9, "missing_ranges"), (as_dta, "a", "missing_user_values")],
)
def test_a_declared_missing_value_is_no_empty_box(tmp_path, write, code, option):
    path = labelled(
        tmp_path / "a", [1, code, None], {1: "ticked"}, write, **{option: {"c": [code]}}
    )
    read = cells(path, study_of(x=NUMBER, c=category("1", "(blank)")))
    assert read["c"] == ["1", None, "(blank)"]


def test_a_draft_has_the_labels_of_the_values_that_it_lists(tmp_path):
    frame = pl.DataFrame({"x": np.arange(41) / 8, "smoker": [1, 2] * 20 + [9]})
    descriptions = ['Dose, "mg"\n' + "x" * 220, "Smokes"]
    path = as_sav(
        frame, tmp_path / "a.sav", variable_value_labels=SMOKER, column_labels=descriptions
    )
    x, smoker = drafted(path).columns.values()
    assert x.description.startswith('Dose, "mg" xx') and x.description.endswith("x…")
    assert (smoker.values, smoker.other, smoker.description) == (("1", "2"), True, "Smokes")
    assert smoker.meanings == {"1": "No", "2": "Yes"}

    written = as_csv(
        frame.with_columns(pl.col("smoker").replace_strict(SMOKER["smoker"])), tmp_path / "a.csv"
    )
    study = drafted(path, written)
    assert study.columns["smoker"].values == ("No", "Yes")
    assert_same_table(path, written, study)
    other = as_sav(frame, tmp_path / "b.sav", variable_value_labels={"smoker": {1: "Yes", 2: "No"}})
    with pytest.raises(InputError, match="recode"):
        drafted(path, other)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    (tmp_path / "a.zst").write_bytes(zstd.compress(b"x,c\n"))
    address = f"postgresql:///none?host={tmp_path}"
    for name, module, path in [
        ("statistical", "pyreadstat", as_sav(stays(), tmp_path / "a.sav")),
        ("zstd", zstd.__name__, tmp_path / "a.zst"),
        ("postgresql", "psycopg", site_file(tmp_path / "a.toml", database=address, query="x")),
        ("dask", "distributed", site_file(tmp_path / "b.toml", path="a.sav", scheduler="local")),
    ]:
        monkeypatch.setitem(sys.modules, module, None)
        assert_mentions(refusal(path), module, sys.executable, f'pip install "hushrules[{name}]"')
