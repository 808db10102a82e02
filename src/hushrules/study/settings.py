"""The study: the public settings, columns and parties that every party holds alike."""

import hashlib
import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import msgspec

from hushrules.base.documents import Section, suggestion
from hushrules.base.errors import InputError
from hushrules.base.spelling import name_key

OTHER = "other"


class Mining(Section, frozen=True):
    min_proportion: float = 0.5
    min_coverage: float = 0.5
    min_lift: float = 1.0
    weights: tuple[float, float, float] = (0.4, 0.2, 0.4)
    max_conditions: int = 3
    partition: str = "quantile"
    absent_columns: str = "skip"


class Inference(Section, frozen=True):
    """Replaces these settings of `Mining` for the rules that fill absent columns."""

    min_proportion: float = 0.5
    min_coverage: float = 0.5
    weights: tuple[float, float, float] = (0.5, 0.3, 0.2)


class Comparison(Section, frozen=True):
    min_similarity: float = 0.5
    weights: tuple[float, float] = (0.7, 0.3)


class Privacy(Section, frozen=True):
    min_rows: int = 5
    digits: int = 2
    reveal: str = "rules"


class Collaboration(Section, frozen=True):
    method: str = "secure"
    standardise: bool = True
    ridge: float = 0.01
    # The secure method
    anchors: int = 200  # at most
    steps: int = 10
    seed: int = 0
    # The hub method
    hub: str = ""  # which of the [[parties]] must be the one without a table
    dimensions: int = 25  # at most
    first_anchors: int = 1000
    second_anchors: int = 2000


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
        return msgspec.structs.replace(self, targets=ordered)

    def meaning(self) -> dict[str, str]:
        """Every setting under its dotted key, spelled one way."""
        flat = {"the list of columns": json.dumps(list(self.columns))}

        def add(key: str, value: Any) -> None:
            if isinstance(value, dict):
                for name, item in value.items():
                    add(f"{key}.{name}" if key else name, item)
            else:
                flat[key] = json.dumps(value)

        document = msgspec.to_builtins(self)
        document["parties"] = {str(i): member for i, member in enumerate(document["parties"])}
        add("", document)
        return flat

    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.meaning(), sort_keys=True).encode()).hexdigest()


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
