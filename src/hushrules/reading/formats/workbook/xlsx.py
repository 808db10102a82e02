"""The markup of an .xlsx workbook, streamed, so that an empty expanse costs nothing."""

from collections import defaultdict
from functools import cache
from string import digits
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from hushrules.reading.cells import UNCALCULATED
from hushrules.reading.formats.workbook.markup import Markup, Merge, is_percent_format

_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}


def xlsx_markup(archive: ZipFile) -> dict[str, Markup]:
    """By the sheet's name."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    awaits_calculation = any(
        settings.get("fullCalcOnLoad") in ("1", "true") for settings in book.findall("{*}calcPr")
    )
    percent_styles = _percent_styles(archive)
    sheets = {}
    for entry in book.findall("{*}sheets/{*}sheet"):
        target = next((targets.get(v) for key, v in entry.items() if key.endswith("}id")), None)
        if not target:  # a macro module
            continue
        scan = _Scan(percent_styles)
        with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as part:
            scan.parser.ParseFile(part)
        sheets[entry.get("name", "")] = scan.finish(awaits_calculation)
    return sheets


def _percent_styles(archive: ZipFile) -> set[str]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = _BUILT_IN_FORMATS | {
        custom.get("numFmtId", ""): custom.get("formatCode", "")
        for custom in styles.findall("{*}numFmts/{*}numFmt")
    }
    return {
        str(index)
        for index, style in enumerate(styles.findall("{*}cellXfs/{*}xf"))
        if is_percent_format(codes.get(style.get("numFmtId", ""), ""))
    }


class _Scan:
    """A row or cell that does not give its place follows the one before."""

    def __init__(self, percent_styles: set[str]) -> None:
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self._percent_styles = percent_styles
        self._markup = Markup()
        self._row = self._column = -1
        self._cell: dict[str, str] = {}
        self._is_formula = False
        self._value: list[str] = []
        self._results: defaultdict[int, dict[int, str]] = defaultdict(dict)  # of formulas

    def finish(self, awaits_calculation: bool) -> Markup:
        """A program that cannot calculate leaves 0 in every formula, and asks Excel to do it."""
        for column, results in self._results.items():
            if awaits_calculation and set(results.values()) <= {"", "0"}:
                self._markup.errors[column] |= dict.fromkeys(results, UNCALCULATED)
        return self._markup

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if ":" in tag:
            tag = tag.partition(":")[2]
        if tag == "c":
            self._cell, self._is_formula = attributes, False
            self._column += 1
            if "r" in attributes:
                self._row, self._column = _place(attributes["r"])
            if attributes.get("t") == "e":
                self._watch()
        elif tag in ("v", "is"):
            self._markup.count(self._row, self._column)
            if self._cell.get("s", "0") in self._percent_styles:
                self._markup.percentages[self._column].append(self._row)
            if self.parser.EndElementHandler:
                self.parser.CharacterDataHandler = self._value.append
        elif tag == "f":
            self._is_formula = True
            self._watch()
        elif tag == "row":
            self._row = int(attributes["r"]) - 1 if "r" in attributes else self._row + 1
            self._column = -1
        elif tag == "mergeCell":
            corners = attributes["ref"].split(":")
            (top, column), (bottom, _) = _place(corners[0]), _place(corners[-1])
            self._markup.merges.append(Merge(column, top, bottom + 1))

    def _watch(self) -> None:
        """Only errors and formulas are followed to their end, which spares most of the calls."""
        self.parser.EndElementHandler = self._end

    def _end(self, tag: str) -> None:
        if tag.rpartition(":")[2] != "c":
            return
        self.parser.EndElementHandler = self.parser.CharacterDataHandler = None
        value, kind = "".join(self._value).strip(), self._cell.get("t")
        self._value.clear()
        if kind == "e" and value:
            self._markup.errors[self._column][self._row] = value
        elif self._is_formula and not value and kind != "str":
            self._markup.count(self._row, self._column)
            self._markup.errors[self._column][self._row] = UNCALCULATED
        if self._is_formula:
            self._results[self._column][self._row] = value


def _place(reference: str) -> tuple[int, int]:
    letters = reference.rstrip(digits)
    return int(reference[len(letters) :]) - 1, _column_index(letters)


@cache
def _column_index(letters: str) -> int:
    index = 0
    for letter in letters.upper():
        index = index * 26 + ord(letter) - ord("A") + 1
    return index - 1
