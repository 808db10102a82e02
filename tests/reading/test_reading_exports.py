"""Cells and headers as REDCap, SAS, Stata, R, OMOP and databases export them."""

import pandas as pd
import polars as pl
import pytest
from reading_samples import (
    NUMBER,
    STUDY,
    assert_mentions,
    category,
    cells,
    csv_text,
    drafted,
    named,
    refusal,
    study_of,
    write,
    write_site,
    write_xlsx,
)

from hushrules.base.errors import InputError
from hushrules.drafting.draft import draft_study
from hushrules.reading.description import describe_table
from hushrules.reading.formats import text_file

ROWS = range(60)
KINDS = ["a", "b"] * 30
SIZES = [20 + at * 7 % 23 + at % 2 / 2 for at in ROWS]


def saved(folder, values, site=None, name="x", separator=",", file="table.csv"):
    text = csv_text(f"{name} c", zip(values, KINDS, strict=True), separator)
    return write(folder, text, site, file)


def as_drafted(source):
    return cells(source, drafted(source))


def with_gaps(values, *codes):
    return [codes[at // 5 % len(codes)] if at % 5 == 0 else v for at, v in enumerate(values)]


@pytest.mark.parametrize("codes", [["."], ["\\N"], [".a", ".Z", "._"], ["<NA>"]])
@pytest.mark.parametrize("values", [SIZES, ["no", "yes", "maybe"] * 20], ids=["number", "category"])
def test_other_programs_marks_are_missing(tmp_path, codes, values):
    assert as_drafted(saved(tmp_path, with_gaps(values, *codes)))["x"] == with_gaps(values, None)


@pytest.mark.parametrize(
    ("codes", "values"),
    [
        ([-999], SIZES),
        ([-9], [at**2.5 for at in ROWS]),
        ([99], SIZES),
        ([998, 999], SIZES),
        ([-9999], [size - 30 for size in SIZES]),
        ([999.9], SIZES),
    ],
)
def test_a_code_for_a_missing_number_is_named(tmp_path, codes, values):
    path = saved(tmp_path, with_gaps(values, *codes))
    assert_mentions(named(path), 'row 2, column "x"', f"missing = {codes}", "11 later rows")
    for table in ("", "[columns.x]\n"):
        assert as_drafted(write_site(path, f"{table}missing = {codes}"))["x"] == with_gaps(
            values, None
        )
    meant = ", ".join(f'"{code}" = {code}' for code in codes)
    site = write_site(path, f"[columns.x]\nrecode = {{ {meant} }}")
    assert cells(site)["x"] == with_gaps(values, *codes)


@pytest.mark.parametrize(
    "values",
    [
        with_gaps([60 + at % 35 for at in ROWS], 99),
        with_gaps([94 + at % 3 for at in ROWS], 99),
        with_gaps([size - 28 for size in SIZES], -9),
        with_gaps(SIZES, -1),
        with_gaps([0] * 50 + [3000 * at for at in range(10)], 99999),
        [99, *SIZES[1:]],
    ],
)
def test_true_values_are_not_taken_for_codes(tmp_path, values):
    assert cells(saved(tmp_path, values))["x"] == values


def test_a_frame_is_told_that_it_has_no_site_file():
    frame = pl.DataFrame({"x": with_gaps(SIZES, -999.0), "c": KINDS})
    assert_mentions(refusal(frame), "-999 looks like", "Change the frame")
    assert cells(frame.with_columns(pl.col("x").replace(-999, None)))["x"].count(None) == 12


def test_missing_for_all_columns(tmp_path):
    text = "x,c,d\n-9,-9,-9\n2,refused,a\n0,a,refused\n"
    site = 'missing = [-9, "Refused"]\n[columns.x]\nmissing = [0]\n[columns.d.recode]\n-9 = "b"'
    study = study_of(x=NUMBER, c=category("a", "b"), d=category("a", "b"))
    expected = {"x": [None, 2, None], "c": [None, None, "a"], "d": ["b", "a", None]}
    assert cells(write(tmp_path, text, site), study) == expected


@pytest.mark.parametrize(
    ("spell", "separator"),
    [
        ("{:g}%".format, ","),
        (lambda value: f"{value:g}\u00a0%".replace(".", ","), ";"),
        ("{:g} kg".format, ","),
        ("{:g}mg/dl".format, "\t"),
        ("{:g} °C".format, ","),
        ("{:g} kg/m²".format, ","),
        ("${:,.2f}".format, ","),
        (lambda value: f"{'-' * (value < 0)}£{abs(value):,.2f}", ","),
        ("CHF {:.2f}".format, ";"),
        (lambda value: f"{value:_.2f} €".replace(".", ",").replace("_", "."), ";"),
    ],
)
def test_one_sign_or_unit_throughout(tmp_path, monkeypatch, spell, separator):
    monkeypatch.setattr(text_file, "_FIRST_BLOCK", 64)
    monkeypatch.setattr(text_file, "_BLOCK", 128)
    values = [at % 12 * 137 - 200.5 for at in ROWS]
    path = saved(tmp_path, with_gaps(list(map(spell, values)), "NA"), separator=separator)
    assert as_drafted(path)["x"] == with_gaps(values, None)
    assert '(in "' in describe_table(path, STUDY).replace("decimal comma; ", "")


@pytest.mark.parametrize(
    ("spell", "odd"),
    [("{} kg", "130 lb"), ("${}", "€25"), ("{} years", "51"), ("{}%", "0.3"), ("{}%", "3 kg")],
)
def test_mixed_units_are_an_error(tmp_path, spell, odd):
    path = saved(tmp_path, [*map(spell.format, SIZES[:-1]), odd])
    assert_mentions(named(path), f'row 61, column "x": "{odd}" is not in the unit', "recode")
    site = write_site(path, f'[columns.x]\nrecode = {{ "{odd}" = 40 }}')
    assert cells(site)["x"] == [*SIZES[:-1], 40]


def test_spellings_of_one_unit_and_a_bare_zero(tmp_path):
    assert cells(saved(tmp_path, ["1 day", "2 Days", "0"] * 20))["x"] == [1, 2, 0] * 20


def test_a_draft_refuses_tables_in_different_units(tmp_path):
    kg, lb = (saved(tmp_path, [f"{v} {u}" for v in SIZES], file=f"{u}.csv") for u in ("kg", "lb"))
    with pytest.raises(InputError, match="scale"):
        draft_study([kg, lb])
    assert drafted(kg, write_site(lb, "[columns.x]\nscale = 0.4536")).columns["x"].is_number


@pytest.mark.parametrize("values", [["3G", "4G", "5G"], ["1st", "2nd", "3rd"], ["<5", "5+", "9+"]])
def test_names_that_start_with_digits_stay_categories(tmp_path, values):
    assert as_drafted(saved(tmp_path, values * 20))["x"] == values * 20


@pytest.mark.parametrize(
    "values", [["1", "2", "1,3", "3", "2,3", "4"], ["2", "10,2", "5", "10", "5,2", "2,11"]]
)
def test_lists_of_choices_are_not_fractions(tmp_path, values):
    path = saved(tmp_path, values * 10)
    typed = [[value if "," in value else int(value), "a"] for value in values * 10]
    book = write_xlsx(tmp_path / "a.xlsx", data=[["x", "c"], *typed[:30], *[[2, "b"]] * 30])
    assert as_drafted(path)["x"] == values * 10
    assert set(drafted(book).columns["x"].categories) == set(values)
    for source in (path, book):
        assert_mentions(refusal(source), "several choices", "category", 'decimal = ","')
    fractions = [float(value.replace(",", ".")) for value in values * 10]
    assert as_drafted(write_site(path, '[columns.x]\ndecimal = ","'))["x"] == fractions
    assert cells(saved(tmp_path, values * 10, separator=";"))["x"] == fractions


@pytest.mark.parametrize("tick", ["Cough", "1"])
def test_a_box_is_ticked_or_blank(tmp_path, tick):
    ticks = [tick, None, None] * 20
    path = saved(tmp_path, ticks)
    frame = pd.DataFrame({"x": [1.0 if t == "1" else t for t in ticks], "c": KINDS})
    book = write_xlsx(tmp_path / "a.xlsx", data=[["x", "c"], *zip(ticks, KINDS, strict=True)])
    for source in (path, frame, book):
        assert as_drafted(source)["x"] == [tick, "(blank)", "(blank)"] * 20
    site = write_site(path, '[columns.x]\nrecode = { "" = "no" }')
    assert as_drafted(site)["x"] == [tick, "no", "no"] * 20


def test_a_gap_is_no_blank_box(tmp_path):
    study = study_of(x=category("X", "(blank)"), c=category("a", "b"))
    assert cells(saved(tmp_path, ["X", "NA", " "] * 20), study)["x"][:3] == ["X", None, "(blank)"]
    assert as_drafted(saved(tmp_path, ["p", "q", ""] * 20))["x"][:3] == ["p", "q", None]


def test_a_tick_on_any_of_a_person_s_forms_counts(tmp_path):
    text = "akte,redcap_repeat_instrument,x,c\n1,,,a\n1,visit,X,\n2,,,b\n2,visit,,\n"
    study = study_of(x=category("X", "(blank)"), c=category("a", "b"))
    assert 'person = "akte"' in refusal(write(tmp_path, text), study)
    path = write(tmp_path, text, 'person = 1\nrepeats = "first"')
    assert cells(path, study) == {"x": ["X", "(blank)"], "c": ["a", "b"]}


@pytest.mark.parametrize(("name", "first"), [("condition_concept_id", 201826), ("WardNo", 1)])
def test_keys_that_repeat_are_categories(tmp_path, name, first):
    values = [str(first + at % 12 * 3) for at in ROWS]
    assert as_drafted(saved(tmp_path, values, name=name))[name] == values


@pytest.mark.parametrize(
    ("name", "values", "is_number"),
    [
        ("pain", range(1, 11), True),
        ("apgar", [2, 4, 5, 6, 7, 8, 9, 10], True),
        ("risk_score", range(5), True),
        ("age", range(20, 80), True),
        ("stage", range(1, 5), False),
        ("cover_type", range(1, 8), False),
        ("county", range(10, 90, 10), False),
    ],
)
def test_scores_are_numbers_and_codes_are_not(tmp_path, name, values, is_number):
    path = saved(tmp_path, (list(values) * 60)[:60], name=name)
    assert drafted(path).columns[name].is_number == is_number


def test_ten_classes_stay_a_category_as_the_target(tmp_path):
    assert len(drafted(saved(tmp_path, list(range(10)) * 6), keep=["x"]).columns["x"].values) == 10


@pytest.mark.parametrize("header", ["x Complete? c Complete?", "x note c NOTE"])
def test_a_repeated_name_matters_only_if_it_is_used(tmp_path, header):
    rows = [
        (size, "p", kind, "qr"[at % 2]) for at, size, kind in zip(ROWS, SIZES, KINDS, strict=True)
    ]
    path = write(tmp_path, csv_text(header, rows))
    assert as_drafted(path) == cells(path) == {"x": SIZES, "c": KINDS}
    assert "source = 2" in draft_study([path]).notices[0]
    name = header.split()[1]
    study = study_of(**{"x": NUMBER, name: category("q", "r")})
    assert_mentions(refusal(path, study), "columns 2 and 4", "source = 2")
    site = write_site(path, f'[columns."{name}"]\nsource = 4')
    assert cells(site, study)[name] == as_drafted(site)[name] == ["q", "r"] * 30
    assert "from position 4" in describe_table(site, study)
    assert "position 5" in refusal(write_site(path, "[columns.x]\nsource = 5"))


@pytest.mark.parametrize(
    ("header", "row"),
    [('"x" "c"', '"{0}" {1} "{2}"'), ("x\tc", "{0}\t{1}\t{2}"), ('"x","c"', '"car {0}",{1},"{2}"')],
)
def test_row_names_under_a_header_that_is_one_short(tmp_path, header, row):
    lines = [row.format(at + 1, SIZES[at], KINDS[at]) for at in ROWS]
    path = write(tmp_path, "\n".join([header, *lines]))
    assert as_drafted(path) == cells(path) == {"x": SIZES, "c": KINDS}
    assert "row names" in describe_table(path, STUDY)


@pytest.mark.parametrize(("header", "row"), [("id,x,c", "{0},{1},a,ok"), ("x,c", "{0}7,5,a")])
def test_a_header_that_is_short_for_another_reason_is_refused(tmp_path, header, row):
    lines = [row.format(at + 1, SIZES[at]) for at in ROWS]
    assert "past the last column" in refusal(write(tmp_path, "\n".join([header, *lines])))
