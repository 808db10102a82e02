"""The study: the public settings, columns and parties that every party holds alike."""

import hashlib
import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import fields, replace

from hushrules.base.documents import Section, suggestion
from hushrules.base.errors import InputError
from hushrules.base.limits import MAX_COLUMNS, MAX_PARTIES
from hushrules.base.spelling import name_key
from hushrules.base.text import composed

S = TypeVar("S", bound=Section)

OTHER = "other"


class Range(NamedTuple):
    low: float
    high: float


class OneOf(tuple[str, ...]):
    """The words that a setting may be."""


_SHARE = Range(0, 1)


class Mining(Section, frozen=True):
    min_proportion: Annotated[float, _SHARE] = 0.5
    min_coverage: Annotated[float, _SHARE] = 0.5
    min_lift: Annotated[float, Range(0, 1_000_000)] = 1.0
    weights: Annotated[tuple[float, float, float], _SHARE] = (0.4, 0.2, 0.4)
    max_conditions: Annotated[int, Range(1, 10)] = 3
    partition: Annotated[str, OneOf(["quantile", "range", "mean"])] = "quantile"
    absent_columns: Annotated[str, OneOf(["skip", "infer"])] = "skip"


class Inference(Section, frozen=True):
    """Replaces these settings of `Mining` for the rules that fill absent columns."""

    min_proportion: Annotated[float, _SHARE] = 0.5
    min_coverage: Annotated[float, _SHARE] = 0.5
    weights: Annotated[tuple[float, float, float], _SHARE] = (0.5, 0.3, 0.2)


class Comparison(Section, frozen=True):
    min_similarity: Annotated[float, _SHARE] = 0.5
    weights: Annotated[tuple[float, float], _SHARE] = (0.7, 0.3)


class Privacy(Section, frozen=True):
    min_rows: Annotated[int, Range(0, 1_000_000)] = 5
    digits: Annotated[int, Range(1, 9)] = 2
    reveal: Annotated[str, OneOf(["rules", "decisions"])] = "rules"
    min_sites: Annotated[int, Range(2, MAX_PARTIES)] = 3


class Collaboration(Section, frozen=True):
    method: Annotated[str, OneOf(["secure", "hub"])] = "secure"
    standardise: bool = True
    ridge: Annotated[float, Range(1e-6, 1000)] = 0.01
    anchors: Annotated[int, Range(2, 500)] = 200  # at most
    steps: Annotated[int, Range(1, 100)] = 10
    seed: Annotated[int, Range(0, 2**32 - 1)] = 0
    hub: str = ""  # which of the [[parties]] must be the one without a table
    dimensions: Annotated[int, Range(1, MAX_COLUMNS)] = 25  # at most
    first_anchors: Annotated[int, Range(10, 5000)] = 1000
    second_anchors: Annotated[int, Range(10, 5000)] = 2000


_UNREAD_BY_METHOD = {
    "secure": ("hub", "dimensions", "first_anchors", "second_anchors"),
    "hub": ("anchors", "steps"),
}


class Column(Section, frozen=True):
    type: str
    values: tuple[str, ...] = ()
    other: bool = False
    knots: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()

    @property
    def is_number(self) -> bool:
        return self.type == "number"

    @property
    def categories(self) -> tuple[str, ...]:
        """A category column's terms. A table holds positions in this tuple."""
        return (*self.values, OTHER) if self.other else self.values

    @property
    def term_count(self) -> int:
        """How many terms the column has if enough of its values are known."""
        return (len(self.knots) or 3) if self.is_number else len(self.categories)


class Member(Section, frozen=True):
    """One of the study's [[parties]]."""

    name: str
    address: str
    certificate: str  # a path in the file; once loaded, the certificate itself in base64


class Study(Section, frozen=True, kw_only=True):
    format: int = 1
    name: str = "study"
    targets: tuple[str, ...] = ()  # once loaded, never empty and in study order
    mining: Mining = Mining()
    inference: Inference = Inference()
    comparison: Comparison = Comparison()
    privacy: Privacy = Privacy()
    collaboration: Collaboration = Collaboration()
    columns: dict[str, Column]
    parties: tuple[Member, ...] = ()

    @property
    def columns_without_knots(self) -> list[str]:
        """The number columns whose knots come from the data."""
        return [name for name, c in self.columns.items() if c.is_number and not c.knots]

    def with_targets(self, targets: list[str] | tuple[str, ...], key: str = "target") -> "Study":
        """This study with other targets. None at all means every column."""
        wanted = {find_column(target, self.columns, key) for target in targets}
        ordered = tuple(name for name in self.columns if name in wanted or not wanted)
        return replace(self, targets=ordered)

    def read_by(self, job: str) -> "Study":
        """This study with every setting that `job` does not read back at its default."""
        if job == "mine":
            infers = self.mining.absent_columns == "infer"
            return _reset(self, "collaboration", *([] if infers else ["inference"]))
        return replace(
            _reset(self, "mining", "inference", "comparison"),
            privacy=_reset(self.privacy, "reveal"),
            collaboration=_reset(self.collaboration, *_UNREAD_BY_METHOD[self.collaboration.method]),
            columns={name: _reset(c, "knots", "labels") for name, c in self.columns.items()},
        )

    def meaning(self) -> dict[str, str]:
        """Every setting under its dotted key, spelled one way."""
        flat = {"the list of columns": composed(json.dumps(list(self.columns), ensure_ascii=False))}

        def add(key: str, value: Any) -> None:
            if isinstance(value, dict):
                for name, item in value.items():
                    add(f"{key}.{name}" if key else name, item)
            else:
                flat[composed(key)] = composed(json.dumps(value, ensure_ascii=False))

        document = msgspec.to_builtins(self)
        document["parties"] = {str(i): member for i, member in enumerate(document["parties"])}
        add("", document)
        return flat

    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.meaning(), sort_keys=True).encode()).hexdigest()


def _reset(section: S, *keys: str) -> S:
    return replace(section, **{f.name: f.default for f in fields(section) if f.name in keys})


def find_column(name: str, columns: Mapping[str, object], key: str = "target") -> str:
    """The spelling in `columns` of the column that a user calls `name`."""
    for column in columns:
        if name_key(column) == name_key(name):
            return column
    raise InputError(f'{key}: there is no column "{name}". {suggestion(name, columns)}')


def exact(setting: float) -> Fraction:
    """The fraction that the user typed: 0.07 is 7/100, not the float nearest to it."""
    return Fraction(repr(setting))


def split_address(address: str) -> tuple[str, int] | None:
    """The host and port in `host:port` or `[v6 address]:port`, if it is one."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536 or "/" in host:
        return None
    return host.strip("[]"), int(port)
