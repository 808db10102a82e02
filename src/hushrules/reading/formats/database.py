"""The rows of a query to SQLite or PostgreSQL, over a connection that cannot write."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from hushrules.base.errors import InputError
from hushrules.base.extras import extra
from hushrules.base.text import printable
from hushrules.reading.findings import Findings
from hushrules.reading.formats.frames import as_cells, as_text
from hushrules.reading.sheet import Batch, Expectation, Row, Sheet, row_numbers

SQLITE = "sqlite:///"
_POSTGRESQL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://")  # SQLAlchemy's users name a driver
_SQL_ASIDE = re.compile(r"""'[^']*'|(?:"[^"]*")+|`[^`]*`|--[^\n]*|/\*.*?(?:\*/|$)""", re.DOTALL)
_SQL_TOKEN = re.compile(r"(?i)[()]|\border\s+by\b")
_BATCH_CELLS = 500_000
_CONNECT_SECONDS = 10


def database_address(given: str, site_file: Path) -> str:
    """The address, ready to open. No message quotes it, since it may hold a password."""
    if given.startswith(SQLITE) and given != SQLITE and "\0" not in given:
        return SQLITE + str(site_file.parent / given.removeprefix(SQLITE))
    if not (scheme := _POSTGRESQL.match(given)) or "\0" in given:
        raise InputError(
            f'{site_file}: database must look like "sqlite:///ward.db" or '
            '"postgresql://user@host/name". Export any other kind to CSV or Parquet.'
        )
    rest = given[scheme.end() :]
    if ":" in unquote(rest.rpartition("@")[0]) or re.search(r"(?i)password\s*=", unquote(rest)):
        raise InputError(
            f"{site_file}: database holds a password. Take it out, and put it in ~/.pgpass or in "
            "the environment variable PGPASSWORD."
        )
    return "postgresql://" + rest


def is_ordered(query: str) -> bool:
    """An ORDER BY in a window, a subquery or a comment does not order the query's rows."""
    depth = 0
    for token in _SQL_TOKEN.findall(_SQL_ASIDE.sub(" ", query)):
        depth += (token == "(") - (token == ")")
        if not depth and token not in "()":
            return True
    return False


@contextmanager
def query_sheet(address: str, query: str, findings: Findings) -> Iterator[Sheet]:
    """Inside the block, the driver's errors become InputErrors."""
    is_sqlite = address.startswith(SQLITE)
    with (_sqlite if is_sqlite else _postgresql)(address, findings) as cursor:
        query = _SQL_ASIDE.sub(_in_backticks, query) if is_sqlite else query
        yield QuerySheet(cursor, query, "SQLite" if is_sqlite else "PostgreSQL", findings)


def _in_backticks(aside: re.Match[str]) -> str:
    """SQLite takes a misspelt "name" for text, with which a WHERE may let every row pass."""
    if not aside[0].startswith('"'):
        return aside[0]
    return "`" + aside[0][1:-1].replace('""', '"').replace("`", "``") + "`"


@contextmanager
def _sqlite(address: str, findings: Findings) -> Iterator[Any]:
    import sqlite3

    path = Path(address.removeprefix(SQLITE))
    if not path.is_file():
        raise findings.error(f"there is no file {printable(str(path))}. Check database.")
    with (
        _failures(sqlite3.Error, findings, *_QUERY_FAILED),
        closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection,
    ):
        # ATTACH and VACUUM INTO would make files even so.
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.text_factory = lambda text: text.decode(errors="replace")
        yield connection.cursor()


@contextmanager
def _postgresql(address: str, findings: Findings) -> Iterator[Any]:
    with extra("postgresql", f"{findings.label}: PostgreSQL"):
        import psycopg
        from psycopg.conninfo import conninfo_to_dict

    with ExitStack() as stack:
        with _failures((psycopg.Error, UnicodeError), findings, *_NOT_CONNECTED):
            stated: dict[str, Any] = conninfo_to_dict(address)
            options: dict[str, Any] = {
                "connect_timeout": _CONNECT_SECONDS,
                "client_encoding": "utf8",
            } | stated
            # Closing it rolls the transaction back.
            connection = stack.enter_context(closing(psycopg.connect(**options)))
        with _failures(psycopg.Error, findings, *_QUERY_FAILED):
            connection.read_only = True
            connection.execute("set datestyle = iso; set extra_float_digits = 3")
            # A cursor on the server sends a batch at a time, and takes one SELECT and nothing else.
            with connection.cursor("hushrules") as cursor:
                yield cursor


_NOT_CONNECTED = (
    "cannot connect to the database",
    "Check that the server is running, the site file's database, and the password in ~/.pgpass or "
    "PGPASSWORD.",
)
_CHECK_QUERY = "Check the site file's database and query: one SELECT, no more."
_QUERY_FAILED = (
    "the query failed",
    f"{_CHECK_QUERY} If the database was busy or went away, run again.",
)


@contextmanager
def _failures(
    kinds: type[Exception] | tuple[type[Exception], ...], findings: Findings, what: str, remedy: str
) -> Iterator[None]:
    try:
        yield
    except kinds as error:
        cause = printable(str(error).strip().partition("\n")[0][:300].rstrip("."))
        raise findings.error(f"{what}: {cause}. {remedy}") from None


class QuerySheet(Sheet):
    is_freehand = False
    is_divisible = True

    def __init__(self, cursor: Any, query: str, program: str, findings: Findings) -> None:
        self._cursor = cursor
        self._query = query
        self.description = f"a query to {program}"
        self._is_unread = True
        if not cursor.execute(query).description:
            raise findings.error(f"the query gives no columns. {_CHECK_QUERY}")
        self.head = [Row(0, [column[0] for column in cursor.description])]

    def batches(
        self, first_row: int, width: int, wanted: Mapping[int, Expectation]
    ) -> Iterator[Batch]:
        if not self._is_unread:
            self._cursor.execute(self._query)
        self._is_unread, size = False, max(_BATCH_CELLS // width, 1)
        following = self._cursor.fetchmany(size)
        while rows := following:
            following = self._cursor.fetchmany(size)
            columns, stored_numbers = {}, {}
            for at in wanted:
                columns[at], numbers = _cells([row[at] for row in rows])
                if numbers is not None:
                    stored_numbers[at] = numbers
            yield Batch(row_numbers(first_row, len(rows)), columns, not following, stored_numbers)
            first_row += len(rows)


def _cells(values: Sequence[object]) -> tuple[pl.Series, pl.Series | None]:
    """A column and, if that is text, the numbers in it. SQLite lets each cell have its own type."""
    kinds = set(map(type, values)) - {type(None)}
    for allowed, dtype in (({str}, pl.String), ({int}, pl.Int64), ({int, float}, pl.Float64)):
        if kinds <= allowed:
            with suppress(TypeError):  # JSON holds integers of any length
                return as_cells(pl.Series(values, dtype=dtype)), None
    numbers = [float(cell) if isinstance(cell, float | Decimal) else None for cell in values]
    return as_text(values), pl.Series(numbers, dtype=pl.Float64)
