"""The study: the public settings, columns and parties that every party holds alike."""

import datetime
import hashlib
import json
import math
from collections.abc import Container, Mapping, Sequence
from fractions import Fraction
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import fields, replace

from hushrules.base.documents import Section, suggestion
from hushrules.base.errors import InputError
from hushrules.base.limits import MAX_COLUMNS, MAX_PARTIES, MAX_SITES
from hushrules.base.spelling import name_key, value_key
from hushrules.base.text import composed

S = TypeVar("S", bound=Section)

OTHER = "other"
FUZZY_LABELS = ("small", "middle", "large")
CRISP_LABELS = ("below", "at", "above")  # where all three knots coincide


class Range(NamedTuple):
    low: float
    high: float


class OneOf(tuple[str, ...]):
    """The words that a setting may be."""


_SHARE = Range(0, 1)


class Mining(Section, frozen=True):
    min_proportion: Annotated[float, _SHARE] = 0.0
    min_coverage: Annotated[float, _SHARE] = 0.05
    min_lift: Annotated[float, Range(0, 1_000_000)] = 1.0
    weights: Annotated[tuple[float, float, float], _SHARE] = (0.4, 0.2, 0.4)
    max_conditions: Annotated[int, Range(1, 10)] = 3
    partition: Annotated[str, OneOf(["quantile", "range", "mean"])] = "quantile"
    absent_columns: Annotated[str, OneOf(["skip", "infer"])] = "skip"
    search: Annotated[str, OneOf(["tested", "thesis", "none"])] = "tested"
    significance: Annotated[float, Range(1e-9, 0.5)] = 0.05
    min_odds_ratio: Annotated[float, Range(1, 1000)] = 1.5
    width: Annotated[int, Range(1, 1000)] = 10
    adjust: tuple[str, ...] = ()  # once loaded, in study order
    strength: str = "U**2 / V"

    @property
    def has_tails(self) -> bool:
        """Whether a study of ROWS_FOR_TAILS rows gets `very small` and `very large`."""
        return self.search == "tested" and self.partition == "quantile"


ROWS_FOR_TAILS = 1000
THESIS_DEFAULTS = {"min_proportion": 0.5, "min_coverage": 0.5}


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
    min_sites: Annotated[int, Range(2, MAX_PARTIES + MAX_SITES)] = 3


class Collaboration(Section, frozen=True):
    method: Annotated[str, OneOf(["scorecard", "secure", "hub"])] = "scorecard"
    standardise: bool = True
    ridge: Annotated[float, Range(1e-6, 1000)] = 0.3
    anchors: Annotated[int, Range(2, 500)] = 200  # at most
    steps: Annotated[int, Range(1, 100)] = 10
    seed: Annotated[int, Range(0, 2**32 - 1)] = 0
    hub: str = ""  # which of the [[parties]] must be the one without a table
    dimensions: Annotated[int, Range(1, MAX_COLUMNS)] = 25  # at most
    first_anchors: Annotated[int, Range(10, 5000)] = 1000
    second_anchors: Annotated[int, Range(10, 5000)] = 2000


# Not the defaults, so that a change in those leaves the fingerprint of mining as it was.
_UNREAD_COLLABORATION = Collaboration(method="secure", ridge=0.01)
_UNREAD_BY_SEARCH = {
    "tested": ("weights",),
    "thesis": ("significance", "min_odds_ratio", "width", "strength"),
    "none": (
        *("min_proportion", "min_coverage", "min_lift", "weights", "max_conditions"),
        *("min_odds_ratio", "width", "strength"),
    ),
}
# These count towards a fingerprint only if they are set, so that older studies keep theirs.
_COLUMN_KEYS_IF_SET = ("description", "unit", "meanings", "mine", "days_between", "tails")
_STUDY_KEYS_IF_SET = ("unmined", "cohort", "hypotheses", "sites")
_UNREAD_BY_SCORECARD = ("min_proportion", "min_lift", "weights", "absent_columns")
_UNREAD_BY_METHOD = {
    "scorecard": tuple(key for key in Collaboration.__struct_fields__ if key != "method"),
    "secure": ("hub", "dimensions", "first_anchors", "second_anchors"),
    "hub": ("anchors", "steps"),
}


class Column(Section, frozen=True):
    type: str
    values: tuple[str, ...] = ()
    other: bool = False
    knots: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    range: tuple[float, ...] = ()  # the least and the greatest value that a site may have
    description: str = ""
    unit: str = ""
    meanings: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    mine: bool = True  # if not, it serves the cohort alone, and nothing is published about it
    days_between: tuple[str, ...] = ()  # two date columns, of which this one is the difference
    tails: tuple[float, ...] = ()  # from `knots_from` only

    @property
    def is_date(self) -> bool:
        return self.type == "date"

    @property
    def is_number(self) -> bool:
        return self.type == "number"

    @property
    def categories(self) -> tuple[str, ...]:
        """A category column's terms. A table holds positions in this tuple."""
        return (*self.values, OTHER) if self.other else self.values

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The labels that a target may name."""
        return self.categories or self.labels or FUZZY_LABELS + CRISP_LABELS

    @property
    def term_count(self) -> int:
        """How many terms the column has if enough of its values are known."""
        return (len(self.knots) or 3) if self.is_number else len(self.categories)


EPOCH = datetime.date(1970, 1, 1)  # a date is held as its days since


class Criterion(Section, frozen=True, omit_defaults=True):
    """What the [cohort] asks of one column. Both ends are inside."""

    min: float | datetime.date | None = None
    max: float | datetime.date | None = None
    values: tuple[str, ...] = ()

    @property
    def bounds(self) -> tuple[float, float]:
        def number(end: float | datetime.date | None, default: float) -> float:
            if isinstance(end, datetime.date):
                return (end - EPOCH).days
            return default if end is None else end

        return number(self.min, -math.inf), number(self.max, math.inf)


class Hypothesis(Section, frozen=True, rename={"conditions": "if", "target": "then"}):
    conditions: tuple[tuple[str, str], ...]  # once loaded, in study order
    target: tuple[str, str]

    @property
    def terms(self) -> tuple[tuple[str, str], ...]:
        return (*self.conditions, self.target)


class Certified(Section, frozen=True):
    """One of the study's [[sites]], which bring a table and only dial out."""

    name: str
    certificate: str  # a path in the file; once loaded, the certificate itself in base64


class Member(Certified, frozen=True):
    """One of the study's [[parties]], which compute."""

    address: str


class Study(Section, frozen=True, kw_only=True):
    format: int = 1
    name: str = "study"
    targets: tuple[str, ...] = ()  # "column" or "column=label"; once loaded, some and in order
    mining: Mining = Mining()
    inference: Inference = Inference()
    comparison: Comparison = Comparison()
    privacy: Privacy = Privacy()
    collaboration: Collaboration = Collaboration()
    columns: dict[str, Column]  # once loaded, only those that jobs see
    unmined: dict[str, Column] = {}  # noqa: RUF012 (dates, and columns with mine = false)
    cohort: dict[str, Criterion] = {}  # noqa: RUF012 (msgspec copies it)
    hypotheses: tuple[Hypothesis, ...] = ()
    parties: tuple[Member, ...] = ()
    sites: tuple[Certified, ...] = ()

    @property
    def all_columns(self) -> dict[str, Column]:
        return self.columns | self.unmined

    @property
    def needed_columns(self) -> dict[str, Column]:
        """Those that jobs see, the cohort's, and the dates behind their durations."""
        every, used = self.all_columns, {*self.columns, *self.cohort}
        used |= {end for name in used for end in every[name].days_between}
        return {name: column for name, column in every.items() if name in used}

    def mined_column(self, text: str, key: str) -> str:
        """As `find_column`, for a column that jobs must see."""
        if (name := find_column(text, self.all_columns, key)) in self.columns:
            return name
        if self.unmined[name].is_date:
            raise InputError(
                f"{key}: {name} is a date, which serves only the cohort and days_between. "
                "Use a duration in its place."
            )
        raise InputError(f"{key}: {name} has mine = false. Remove that, or use another column.")

    @property
    def columns_without_knots(self) -> list[str]:
        """The number columns whose knots come from the data."""
        only_stated = self.mining.search == "none" and self.hypotheses
        used = {*self.mining.adjust, *(name for h in self.hypotheses for name, _ in h.terms)}
        return [
            name
            for name, c in self.columns.items()
            if c.is_number and not c.knots and (name in used or not only_stated)
        ]

    @property
    def columns_of_unstated_scale(self) -> list[str]:
        """The number columns whose values the study says nothing about."""
        return [name for name in self.columns_without_knots if not self.columns[name].range]

    @property
    def target_columns(self) -> list[str]:
        return list(dict.fromkeys(split_target(t, self.columns)[0] for t in self.targets))

    @property
    def uses_thesis_search(self) -> bool:
        return self.mining.search == "thesis" or self.mining.absent_columns == "infer"

    def with_targets(self, targets: Sequence[str], key: str = "target") -> "Study":
        """This study with other targets. None at all means every column that is not held fixed."""
        for target in targets:
            self.mined_column(target_column(target, self.all_columns, key)[0], key)
        wanted = {_find_target(target, self.columns, key) for target in targets}
        for name in (name for name, _ in wanted if name in self.mining.adjust):
            raise InputError(f"{key}: {name} is held fixed by mining.adjust. Remove it from one.")
        ordered = []
        for name, column in self.columns.items():
            if (name, None) in wanted or not (wanted or name in self.mining.adjust):
                ordered.append(name)
            else:
                ordered += [
                    f"{name}={label}" for label in column.outcomes if (name, label) in wanted
                ]
        return replace(self, targets=tuple(ordered))

    def read_by(self, job: str) -> "Study":
        """This study with every setting that `job` does not read back at its default."""
        if job == "mine":
            study = replace(self, collaboration=_UNREAD_COLLABORATION)
            if self.mining.absent_columns != "infer":
                study = _reset(study, "inference")
            if not self.uses_thesis_search:
                study = replace(study, privacy=_reset(self.privacy, "reveal"))
            unread = {*_UNREAD_BY_SEARCH[self.mining.search]}
            if self.hypotheses:
                unread.discard("significance")
            if self.mining.search == "none":
                if not self.hypotheses:
                    raise InputError(
                        'mining.search is "none", and the study has no [[hypotheses]]. '
                        "State one, or choose a search."
                    )
                study = study.with_targets([h.target[0] for h in self.hypotheses])
            return replace(study, mining=_reset(self.mining, *unread))
        study = replace(
            _reset(self, "mining", "inference", "comparison", "hypotheses"),
            targets=tuple(self.target_columns),
            privacy=_reset(self.privacy, "reveal"),
            collaboration=_reset(self.collaboration, *_UNREAD_BY_METHOD[self.collaboration.method]),
            columns={n: _reset(c, "knots", "labels", "tails") for n, c in self.columns.items()},
        )
        if job == "describe":
            return _reset(study, "collaboration")
        if self.collaboration.method != "scorecard":
            return study
        mining = self.mining
        if mining.search == "thesis":  # its thresholds mean something else in the tested search
            mining = Mining(partition=mining.partition)
        mining = _reset(mining, *_UNREAD_BY_SCORECARD, *_UNREAD_BY_SEARCH[mining.search])
        return replace(study, mining=mining, columns=self.columns)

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
        plain = msgspec.to_builtins(Column(""))
        for column in (*document["columns"].values(), *document["unmined"].values()):
            for key in (key for key in _COLUMN_KEYS_IF_SET if column[key] == plain[key]):
                del column[key]
        add("", {k: v for k, v in document.items() if v or k not in _STUDY_KEYS_IF_SET})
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


def target_column(
    text: str, columns: Mapping[str, object], key: str = "target"
) -> tuple[str, str | None]:
    """The column that a user means, and any value after it. A column of that very name wins."""
    names = {name_key(name): name for name in columns}
    cuts = [] if name_key(text) in names else [at for at, sign in enumerate(text) if sign == "="]
    for at in reversed(cuts):
        if name := names.get(name_key(text[:at])):
            return name, text[at + 1 :].strip()
    return find_column(text, columns, key), None


def _find_target(text: str, columns: Mapping[str, Column], key: str) -> tuple[str, str | None]:
    name, wanted = target_column(text, columns, key)
    if wanted is None:
        return name, None
    for label in (labels := columns[name].outcomes):
        if value_key(label) == value_key(wanted):
            return name, label
    raise InputError(f'{key}: {name} has no value "{wanted}". {suggestion(wanted, labels)}')


def split_target(target: str, columns: Container[str]) -> tuple[str, str | None]:
    """A target as a loaded study spells it: its column, and its label if it names one."""
    cuts = (
        at for at in reversed(range(len(target))) if target[at] == "=" and target[:at] in columns
    )
    at = None if target in columns else next(cuts, None)
    return (target, None) if at is None else (target[:at], target[at + 1 :])


def exact(setting: float) -> Fraction:
    """The fraction that the user typed: 0.07 is 7/100, not the float nearest to it."""
    return Fraction(repr(setting))


def split_address(address: str) -> tuple[str, int] | None:
    """The host and port in `host:port` or `[v6 address]:port`, if it is one."""
    host, _, port = address.rpartition(":")
    if not host or not port.isdecimal() or not 0 < int(port) < 65536 or "/" in host:
        return None
    return host.strip("[]"), int(port)
