"""Reading a folder's files or a large source's pieces in turn, and holding them to be one table."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from hushrules.base import limits
from hushrules.base.arrays import Floats
from hushrules.base.progress import Status, report
from hushrules.base.text import counted, printable
from hushrules.reading.columns.number import unmeant_sentinels
from hushrules.reading.columns.sentinels import is_code, sentinel_problem
from hushrules.reading.findings import Findings, quoted
from hushrules.reading.parts.listing import PartFile
from hushrules.reading.parts.stored import StoredParts, evened
from hushrules.reading.repeats import PLACE
from hushrules.reading.scan import Form, Piece
from hushrules.reading.site_file import SiteColumn
from hushrules.reading.sources import Origin, Source
from hushrules.study.parts import Parts, span
from hushrules.study.table import Table

Scanner = Callable[[Source, Form | None], Iterator[Piece]]  # given the form of earlier files

_BUNDLE_BYTES = 1 << 23  # smaller files share a Dask task, unless that leaves fewer than:
_FEWEST_BUNDLES = 32
_MAX_NOTICES = 20
_READING_SHARE = 0.15  # of a run's work, for its progress bar
_SAMPLED_VALUES = 200
_COMPARED_ROWS = 1_000
_TELLING_CHANGES = 40  # from one row to the next
# What saving a file again, or in another format, adds to its name.
_COPY_ENDING = re.compile(r"(?i)(\.[a-z]\w*| ?\(\d+\)|[-_ ]+(copy|old|backup)( \d+)?|~)+$")


def scan_one(origin: Origin, scanner: Scanner) -> tuple[Parts, Form]:
    """One file, frame or query. It stays in memory if it is one piece."""
    account = _Account()

    def tables(pieces: Iterator[Piece]) -> Iterator[Table]:
        for piece in pieces:
            account.add(origin, piece.form.label, piece)
            report(Status(f"Read {account.rows:,} rows so far."))
            yield piece.table
            del piece

    with origin.open() as source:
        pieces = scanner(source, None)
        first = next(pieces)
        if first.is_last:
            return first.table, first.form
        pieces = chain(iter([first]), pieces)  # an iterator lets go of what it has given
        del first
        table = kept(tables(pieces))
    return _as_one(origin, table, [account])


def scan_files(origin: Origin, scanner: Scanner, scheduler: str) -> tuple[Parts, Form]:
    files = list(enumerate(origin.files or ()))
    table: Parts
    if scheduler:
        from hushrules.reading.parts.cluster import Cluster

        bare = replace(origin, files=None)  # a worker needs no list of the others' files
        bundles = [_Bundle(bare, scanner, own) for own in _bundled(files)]
        table, accounts = Cluster(scheduler).read(
            [bundle.stored for bundle in bundles],
            lambda share: _report(f"The cluster has read {share:.0%} of the files.", share),
        )
    else:
        bundle = _Bundle(origin, scanner, files)
        table, accounts = kept(bundle.tables()), [bundle.account]
    return _as_one(origin, table, accounts)


def _as_one(origin: Origin, table: Parts, accounts: Sequence["_Account"]) -> tuple[Parts, Form]:
    """The checks that span all pieces."""
    _check_rows(table.rows, origin)
    first, *others = (form for account in accounts for form in account.forms)
    for other in others:
        first = first.with_file(other)
    for name in first.marks:
        _check_sentinels(origin, table, name)
    copies = _copies(pair for account in accounts for pair in account.digests)
    notices = folded(chain(copies, *(account.notices for account in accounts)))
    return replace(cast(Any, table), notices=tuple(notices)), first


def _report(words: str, share: float) -> None:
    report(Status(words, _READING_SHARE * share))


def report_file(origin: Origin, index: int) -> None:
    if files := origin.files:
        _report(f"Reading file {index + 1:,} of {len(files):,}.", index / len(files))


def kept(tables: Iterable[Table]) -> Parts:
    """In memory if they make one part, and otherwise on disk."""
    parts = evened(tables)
    start = list(islice(parts, 2))
    if len(start) == 1:
        return start[0]
    parts = chain(iter(start), parts)
    del start
    return StoredParts.of(parts)


def placed(table: Table, file: int) -> Table:
    places = table.columns[PLACE] + np.uint64(file << 32)
    return Table(table.columns | {PLACE: places})


def row_name(origin: Origin, place: int) -> str:
    file, row = divmod(place, 1 << 32)
    return f"{row} of {printable(origin.files[file].label)}" if origin.files else str(row)


def folded(notices: Iterable[tuple[str, str]]) -> list[str]:
    """Pairs of a file and its notice, with each notice once however many files give it."""
    files = defaultdict(list)
    for label, notice in notices:
        files[notice.removeprefix(label)].append(label)
    lines = [
        first + f" and {counted(len(more), 'other file')}" * bool(more) + notice
        for notice, (first, *more) in files.items()
    ]
    if len(lines) > _MAX_NOTICES:
        lines[_MAX_NOTICES:] = [f"There are {len(lines) - _MAX_NOTICES:,} more notices."]
    return lines


class _Digest(NamedTuple):
    """Of a file's first rows."""

    value: bytes
    is_telling: bool  # they vary too much to be another file's by chance


@dataclass
class _Account:
    """What reading a bundle turned up. Notices and digests come each with its file."""

    forms: list[Form] = field(default_factory=list)  # one, of all the files that have been read
    notices: list[tuple[str, str]] = field(default_factory=list)
    digests: list[tuple[str, _Digest]] = field(default_factory=list)
    rows: int = 0

    def add(self, origin: Origin, file: str, piece: Piece) -> None:
        self.forms[:] = [self.forms[0].with_file(piece.form) if self.forms else piece.form]
        self.notices += [(file, notice) for notice in piece.table.notices]
        self.rows += piece.table.rows
        _check_rows(self.rows, origin)


class _Bundle:
    """Consecutive files, with their places among all."""

    def __init__(
        self, origin: Origin, scanner: Scanner, files: Sequence[tuple[int, PartFile]]
    ) -> None:
        self._origin = origin
        self._scanner = scanner
        self._files = files
        self.account = _Account()

    def tables(self) -> Iterator[Table]:
        self.account = account = _Account()
        for index, file in self._files:
            report_file(self._origin, index)
            with self._origin.open(file) as source:
                label, before = source.findings.label, account.rows
                for piece in self._scanner(source, next(iter(account.forms), None)):
                    if account.rows == before and piece.table.rows > 1:
                        account.digests.append((label, _digest(piece.table)))
                    account.add(self._origin, label, piece)
                    yield placed(piece.table, index)
                    del piece

    def stored(self) -> tuple[StoredParts, _Account]:
        return StoredParts.of(evened(self.tables())), self.account


def _digest(table: Table) -> _Digest:
    names = sorted(table.columns.keys() - {PLACE})
    start = np.array([table.columns[name][:_COMPARED_ROWS] for name in names], np.float64)
    start[np.isnan(start)] = np.inf
    changes = int((start[:, 1:] != start[:, :-1]).any(axis=0).sum())
    value = hashlib.sha256(str(table.rows).encode() + start.tobytes()).digest()
    return _Digest(value, changes >= _TELLING_CHANGES)


def _copies(digests: Iterable[tuple[str, _Digest]]) -> Iterator[tuple[str, str]]:
    """A few rows may be alike by chance. With the name too, a file is surely a copy."""
    by_rows: dict[_Digest, str] = {}
    by_name: dict[tuple[_Digest, Path, str], str] = {}
    for label, digest in digests:
        name = digest, Path(label).parent, _COPY_ENDING.sub("", Path(label).name)
        first = by_rows.setdefault(digest, label)
        if (original := first if digest.is_telling else by_name.setdefault(name, label)) != label:
            raise Findings(label).error(
                f"this is a copy of {original}, so its rows would count twice. Move one of them "
                "away, or give a pattern that leaves it out."
            )
        if first != label:
            yield label, f"{label}: the rows seem to be those of {first}, and count again."


def _bundled(files: list[tuple[int, PartFile]]) -> Iterator[list[tuple[int, PartFile]]]:
    ends = np.cumsum([file.stamp[0] for _, file in files])
    groups = ends // min(_BUNDLE_BYTES, ends[-1] // _FEWEST_BUNDLES + 1)
    return (list(own) for _, own in groupby(files, lambda file: groups[file[0]]))


def _check_rows(rows: int, origin: Origin) -> None:
    if rows > limits.MAX_ROWS:
        raise origin.findings().too_many_rows(limits.MAX_ROWS)


def _check_sentinels(origin: Origin, table: Parts, name: str) -> None:
    """A code such as 999 may not stand out in a small file, but does among all."""
    own, (_, low, high) = origin.site.column(name), span(table, name)
    if not is_code(_as_written(own, np.array([low, high]))).any():
        return
    if codes := table.merged(
        partial(_telling_values, own, name),
        lambda samples: unmeant_sentinels(own, np.concatenate(samples)),
    ):

        def first_place(part: Table) -> list[int]:
            holds = np.isin(_as_written(own, part.columns[name]), codes)
            return part.columns[PLACE][holds][:1].tolist()

        places: list[list[int]] = table.merged(first_place, list)
        file, row = divmod(min(chain(*places)), 1 << 32)
        label = origin.files[file].label if origin.files else origin.label
        raise Findings(f"{label}, row {row}, column {quoted(name)}").error(sentinel_problem(codes))


def _as_written(own: SiteColumn, values: Floats) -> Floats:
    is_converted = own.scale != 1 or own.offset
    return ((values - own.offset) / own.scale).round(4) if is_converted else values


def _telling_values(own: SiteColumn, name: str, part: Table) -> Floats:
    """Each code up to twice, and a sample of the other values with their extremes."""
    values = _as_written(own, part.columns[name])
    codes, counts = np.unique(values[is_code(values)], return_counts=True)
    others = np.sort(values[~is_code(values) & ~np.isnan(values)])
    sample = np.linspace(0, len(others) - 1, min(len(others), _SAMPLED_VALUES)).round().astype(int)
    return np.concatenate([np.repeat(codes, np.minimum(counts, 2)), others[sample]])
