"""The markup of an OpenDocument spreadsheet."""

from xml.parsers import expat
from zipfile import ZipFile

from hushrules.base import limits
from hushrules.reading.cells import UNCALCULATED, is_spreadsheet_error
from hushrules.reading.formats.workbook.markup import Markup, Merge

_CELLS = ("table:table-cell", "table:covered-table-cell")


def ods_markup(archive: ZipFile) -> dict[str, Markup]:
    """By the sheet's name."""
    scan = _Scan()
    with archive.open("content.xml") as part:
        scan.parser.ParseFile(part)
    return scan.sheets


class _Scan:
    """Goes by the usual prefixes, as fastexcel does. A row or cell may stand for many alike."""

    def __init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.sheets: dict[str, Markup] = {}
        self._markup = Markup()
        self._rows = self._columns = range(0)
        self._is_suspect = self._is_error = False

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self._markup = self.sheets[attributes["table:name"]] = Markup()
            self._rows = range(0)
        elif tag == "table:table-row":
            self._rows = _next(self._rows, attributes.get("table:number-rows-repeated", "1"))
            self._columns = range(0)
        elif tag in _CELLS:
            repeated = attributes.get("table:number-columns-repeated", "1")
            self._columns = _next(self._columns, repeated)
            self._cell(attributes)
        elif tag == "text:p" and self._is_suspect:
            # The text is an error's name, or else the result of a formula, which may be empty.
            self._mark("#ERROR!" if self._is_error else "")
            self.parser.CharacterDataHandler = self._text

    def _cell(self, attributes: dict[str, str]) -> None:
        markup, kind = self._markup, attributes.get("office:value-type")
        self._is_suspect, self.parser.CharacterDataHandler = False, None
        if not kind and "table:formula" not in attributes:
            return
        markup.count(self._rows[-1], self._columns[-1])
        if len(self._rows) * len(self._columns) > 1 and markup.expanse > limits.MAX_SHEET_EXPANSE:
            return  # the workbook will be refused, so its repeats need not be spelled out
        if height := int(attributes.get("table:number-rows-spanned", 0)):
            markup.merges.append(Merge(self._columns[0], self._rows[0], self._rows[0] + height))
        self._is_error = attributes.get("calcext:value-type") == "error"
        self._is_suspect = self._is_error or not kind
        if self._is_suspect:
            self._mark("#ERROR!" if self._is_error else UNCALCULATED)
        elif kind == "percentage":
            for column in self._columns:
                markup.percentages[column].extend(self._rows)

    def _text(self, text: str) -> None:
        if is_spreadsheet_error(text):
            self._mark(text)

    def _mark(self, error: str) -> None:
        for column in self._columns:
            self._markup.errors[column] |= dict.fromkeys(self._rows, error)


def _next(previous: range, repeated: str) -> range:
    return range(previous.stop, previous.stop + max(int(repeated), 1))
