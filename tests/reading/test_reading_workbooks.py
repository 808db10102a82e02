"""A workbook is read as a spreadsheet program shows it."""

import re
import struct
import subprocess
import sys
import zipfile

import pytest
import xlsxwriter
import xlwt
from reading_samples import (
    STUDY,
    assert_mentions,
    cells,
    csv_text,
    drafted,
    named,
    refusal,
    write,
    write_site,
    write_xlsx,
)

import hushrules
from hushrules.drafting.draft import draft_study

SHOWN = list(range(20, 80))
KINDS = ["a"] * 20 + ["b"] * 40
TABLE = [["x", "c"], *([value, kind] for value, kind in zip(SHOWN, KINDS, strict=True))]
EXPECTED = {"x": SHOWN, "c": KINDS}


def xlsx(path, rows, formats=(), merges=()):
    """From B3 on. `formats` are by the row of column x, and `merges` are (top, bottom, column)."""
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("cover").write("A1", 0.5, book.add_format({"num_format": "0%"}))
        sheet = book.add_worksheet("data")
        for top, bottom, column in merges:
            sheet.merge_range(top + 2, column + 1, bottom + 2, column + 1, "")
        for at, row in enumerate(rows):
            style = book.add_format({"num_format": formats[at]}) if at in formats else None
            sheet.write(at + 2, 1, row[0], style)
            sheet.write(at + 2, 2, row[1])
    return path


def xls(path, rows, formats=(), merges=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for top, bottom, column in merges:
        sheet.merged_ranges.append((top + 2, bottom + 2, column + 1, column + 1))
    for at, row in enumerate(rows):
        style = xlwt.easyxf(num_format_str=dict(formats).get(at, "General"))
        sheet.write(at + 2, 1, row[0], style)
        sheet.write(at + 2, 2, row[1])
    book.save(path)
    return path


def ods(path, rows, formats=(), merges=(), below=""):
    spans = {(top, column): bottom - top + 1 for top, bottom, column in merges}

    def cell(at, column, value):
        if value is None:
            return "<table:covered-table-cell/>"
        if str(value).startswith("<"):
            return value
        span = f'table:number-rows-spanned="{spans.get((at, column), 1)}"'
        if isinstance(value, str):
            kind = 'office:value-type="string"'
        else:
            is_percent = at in formats and '"' not in formats[at]
            kind = f'office:value-type="{"percentage" if is_percent else "float"}"'
            kind += f' office:value="{value}"'
        return f"<table:table-cell {span} {kind}><text:p>{value}</text:p></table:table-cell>"

    body = "".join(
        f"<table:table-row><table:table-cell/>{cell(at, 0, row[0])}{cell(at, 1, row[1])}"
        '<table:table-cell table:number-columns-repeated="1021"/></table:table-row>'
        for at, row in enumerate(rows)
    )
    empty = '<table:table-row table:number-rows-repeated="{}"><table:table-cell/></table:table-row>'
    spaces = " ".join(
        f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text", "calcext")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{empty.format(2)}{body}{empty.format(10**6)}{below}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return path


def rewritten(path, pattern, replacement):
    """The workbook as another program would have written its sheets."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    changed = {n: re.sub(pattern, replacement, t) for n, t in parts.items() if "/sheet" in n}
    assert parts | changed != parts
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in (parts | changed).items():
            archive.writestr(name, text)
    return path


def with_cell(value, at=5):
    return [*TABLE[:at], [value, TABLE[at][1]], *TABLE[at + 1 :]]


every_format = pytest.mark.parametrize("save", [xlsx, xls, ods])


@every_format
def test_a_plain_table(tmp_path, save):
    path = save(tmp_path / "book", TABLE)
    assert cells(path) == cells(path, drafted(path)) == EXPECTED
    assert 'row 8, column "x"' in refusal(save(tmp_path / "book", with_cell("oops")))


@every_format
@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("code", ["0%", "#,##0.0 %;[Red]-0.0 %"])
def test_a_percentage_is_the_number_before_the_sign(tmp_path, save, step, code):
    formats = dict.fromkeys(range(1, 61, step), code)
    rows = [[x / 100 if at in formats else x, c] for at, (x, c) in enumerate(TABLE)]
    path = save(tmp_path / "book", rows, formats)
    assert cells(path) == cells(path, drafted(path)) == EXPECTED


@every_format
def test_a_percent_sign_in_quotes_changes_nothing(tmp_path, save):
    assert cells(save(tmp_path / "book", TABLE, dict.fromkeys(range(1, 61), '0"%"'))) == EXPECTED


def test_fractions_among_percentages_are_refused(tmp_path):
    rows = [TABLE[0], *([x / 100, c] for x, c in TABLE[1:])]
    path = xlsx(tmp_path / "book", rows, dict.fromkeys(range(1, 60), "0%"))
    assert '"0.79" is not in the unit of "20%"' in named(path)


def test_sites_with_and_without_percent_cells_agree(tmp_path):
    rows = [TABLE[0], *([x / 100, c] for x, c in TABLE[1:])]
    book = xlsx(tmp_path / "book", rows, dict.fromkeys(range(1, 61), "0%"))
    plain = write(tmp_path, csv_text("x c", TABLE[1:]))
    signed = write(tmp_path, csv_text("x c", [(f"{x}%", c) for x, c in TABLE[1:]]), name="b.csv")
    expected = hushrules.mine([plain] * 3, target="c")
    assert expected.rules
    assert hushrules.mine([book, signed, plain], target="c").rules == expected.rules


@every_format
def test_merged_cells_fill_their_rows(tmp_path, save):
    rows = [[x, c if at in (0, 1, 21) else None] for at, (x, c) in enumerate(TABLE)]
    rows[2][0] = None
    path = save(tmp_path / "book", rows, merges=[(1, 20, 1), (21, 60, 1), (1, 2, 0), (3, 4, 0)])
    assert cells(path)["c"] == KINDS[1:]  # the row with nothing of its own only adds height
    assert cells(path)["x"][:4] == [20, 22, 22, 24]


@every_format
def test_a_header_may_be_merged_over_two_rows(tmp_path, save):
    rows = [["x", "Group"], [None, "c"], *TABLE[1:]]
    assert cells(save(tmp_path / "book", rows, merges=[(0, 1, 0)])) == EXPECTED
    rows = [TABLE[0], [None, None], *TABLE[1:]]
    assert cells(save(tmp_path / "book", rows, merges=[(0, 1, 0), (0, 1, 1)])) == EXPECTED


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [(r' r="A6"', ""), (r' r="\w+"', ""), (r"<(/?)(c|v|f|row)\b", r"<\1x:\2")],
    ids=["one cell without its place", "no places", "prefixes"],
)
def test_an_error_cell_however_it_is_written(tmp_path, pattern, replacement):
    path = rewritten(write_xlsx(tmp_path / "book", data=with_cell("#DIV/0!")), pattern, replacement)
    rewritten(path, "<worksheet ", '<worksheet xmlns:x="urn:x" ')
    assert 'row 6, column "x": "#DIV/0!" is a spreadsheet error' in named(path)
    assert cells(write_site(path, 'missing = ["#DIV/0!"]'))["x"][3:6] == [23, None, 25]


def test_an_error_cell_in_an_ods_file(tmp_path):
    cell = (
        '<table:table-cell table:formula="of:=NA()" office:value-type="string" '
        'office:string-value="" calcext:value-type="error"><text:p>#N/A</text:p></table:table-cell>'
    )
    assert 'row 8, column "x": "#N/A"' in named(ods(tmp_path / "book", with_cell(cell)))


@pytest.mark.parametrize("value", ["<v>0</v>", "<v/>", "", None])
def test_a_formula_that_was_never_calculated(tmp_path, value):
    path = tmp_path / "book"
    if value is None:
        ods(path, with_cell('<table:table-cell table:formula="of:=20+4"/>'))
    else:
        rewritten(xlsx(path, with_cell("=20+4")), "</f><v>0</v>", f"</f>{value} ")
    assert_mentions(named(path), 'row 8, column "x"', "never calculated", "recalculate")


def test_a_whole_column_that_was_never_calculated(tmp_path):
    rows = [["x", "c", "y"], *([f"={x}", c, x % 7 / 2] for x, c in TABLE[1:])]
    path = write_xlsx(tmp_path / "book", data=rows)
    assert_mentions(refusal(path), "never calculated", "59 later rows")
    assert_mentions(draft_study([path]).notices[0], 'Left out column "x"', "never calculated")


EMPTY_RESULT = b"\x03\0\0\0\0\0\xff\xff"


def xls_with_formulas(path, results, flags=0, by_excel=False):
    """`results` are the stored ones, by the row of column x."""
    rows = [[xlwt.Formula("1") if at in results else x, c] for at, (x, c) in enumerate(TABLE)]
    data = xls(path, rows).read_bytes()
    for at in sorted(results):
        stored = EMPTY_RESULT if results[at] == "" else struct.pack("<d", results[at])
        place = re.escape(struct.pack("<HH", at + 2, 1)) + b".." + EMPTY_RESULT
        end = re.search(place, data, re.DOTALL).end()
        data = data[: end - 8] + stored + bytes([flags]) + data[end + 1 :]
    if by_excel:  # its mark takes the place of the record with the author's name
        data = data.replace(b"\x5c\0\x70\0", b"\xc1\x01\x70\0", 1)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("results", "flags", "by_excel"),
    [
        ({5: ""}, 0, False),
        ({5: "", 60: ""}, 0, False),
        ({5: 0}, 3, False),
        ({5: 0, 9: 0}, 0, False),
        ({5: 0, 9: 0}, 2, True),
    ],
    ids=["xlwt", "in the last row", "WriteExcel", "unflagged", "added to Excel's file"],
)
def test_an_xls_formula_that_was_never_calculated(tmp_path, results, flags, by_excel):
    path = xls_with_formulas(tmp_path / "book", results, flags, by_excel)
    assert_mentions(named(path), 'row 8, column "x"', "never calculated", "recalculate")
    read = cells(write_site(path, 'missing = ["#UNCALCULATED!"]'))["x"]
    assert read == [None if at in results else x for at, x in enumerate(SHOWN, 1)]


@pytest.mark.parametrize(
    ("results", "flags", "by_excel"),
    [({5: "", 6: 0, 7: 26}, 0, False), ({5: "", 6: 0, 7: 26}, 2, False), ({5: "", 6: 0}, 0, True)],
    ids=["beside a result", "LibreOffice", "Excel"],
)
def test_an_xls_formula_may_give_nothing_or_zero(tmp_path, results, flags, by_excel):
    path = xls_with_formulas(tmp_path / "book", results, flags, by_excel)
    assert cells(path)["x"][3:7] == [23, None, 0, 26]


def test_a_formula_may_give_nothing_in_the_other_formats(tmp_path):
    empty = '<table:table-cell table:formula="of:=T(1)"><text:p/></table:table-cell>'
    book = xlsx(tmp_path / "book", [*with_cell("=T(1)")[:6], ["=25", "a"], *TABLE[7:]])
    rewritten(book, r"><f>T\(1\)</f><v>0", ' t="str"><f>T(1)</f><v>')
    rewritten(book, "25</f><v>0", "25</f><v>25")
    for path in (book, ods(tmp_path / "other", with_cell(empty))):
        assert cells(path)["x"][3:6] == [23, None, 25]


def test_a_whole_xls_column_that_was_never_calculated(tmp_path):
    path = xls_with_formulas(tmp_path / "book", dict.fromkeys(range(1, 61), ""))
    assert_mentions(refusal(path), "never calculated", "59 later rows")


def test_calculated_formulas_are_values(tmp_path):
    path = xlsx(tmp_path / "book", [TABLE[0], *([f"={x}-20", c] for x, c in TABLE[1:])])
    rewritten(path, r"(\d+)-20</f><v>0", lambda found: f"{found[1]}-20</f><v>{int(found[1]) - 20}")
    assert cells(path)["x"] == list(range(60))


@pytest.mark.parametrize("place", ["BZ1048576", "XFD70"])
def test_formatting_far_from_the_table_is_harmless(tmp_path, place):
    with xlsxwriter.Workbook(tmp_path / "book") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(TABLE):
            sheet.write_row(at, 0, row)
        sheet.write_blank(place, None, book.add_format({"bold": True}))
    assert cells(tmp_path / "book") == EXPECTED


_UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
from hushrules.base.errors import InputError
from hushrules.drafting.draft import draft_study
for path in sys.argv[1:]:
    try:
        print("read", draft_study([path]).notices)
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_a_stray_far_cell_is_refused_or_read_within_two_gigabytes(tmp_path):
    def stray(column, row):
        path = write_xlsx(tmp_path / f"{column}{row}", data=TABLE)
        cell = f'<row r="{row}"><c r="{column}{row}" t="inlineStr"><is><t>z</t></is></c></row>'
        return rewritten(rewritten(path, "<dimension [^>]*>", ""), "(?=</sheetData>)", cell)

    far = '<table:table-cell table:number-columns-repeated="900" office:value-type="percentage" '
    far = f'<table:table-row table:number-rows-repeated="40000">{far}office:value="1"/>'
    paths = [
        stray("AT", 1048576),
        stray("XFD", 1048576),
        stray("XFD", 2000),
        ods(tmp_path / "far.ods", TABLE, below=f"{far}</table:table-row>"),
        stray("C", 1048576),
    ]
    program = [sys.executable, "-c", _UNDER_A_CAP, *map(str, paths)]
    *refused, read = subprocess.check_output(program, text=True).splitlines()
    assert len(refused) == 4 and all("beyond the table" in line for line in refused)
    assert_mentions(read, "read", "notes below the table, from row 1048576")
    assert cells(rewritten(paths[0], '<row r="1048576">.*?</row>', ""), STUDY) == EXPECTED
