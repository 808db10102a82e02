"""The result of a run: the same at every party, and complete without the study."""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from hushrules import __version__
from hushrules.base.documents import check_format, convert, json_by_lines, read_json
from hushrules.base.errors import InputError
from hushrules.base.text import counted, joined_lines
from hushrules.privacy.rounding import Ladder
from hushrules.privacy.statement import Passage
from hushrules.rules.hypothesis import Finding, confidence_text, finding_lines
from hushrules.rules.listing import strongest_lines, table_lines, wrapped
from hushrules.rules.migration import read_format_1, write_format_1
from hushrules.rules.phrases import Term, listed, term_text, title, titles
from hushrules.rules.rule import Rows, Rule
from hushrules.study.loading import check_settings
from hushrules.study.settings import Comparison, Inference, Mining, Privacy, split_target
from hushrules.study.terms import ColumnTerms

FORMAT = 2
_ITEMISED = ("columns", "hypotheses", "rules", "steps", "outcomes", "fillings", "group_rules")
_ONLY_IF_ANY = ("cohort", "hypotheses")
_WANTED = "a rules.json written by hushrules"


class Settings(msgspec.Struct, frozen=True):
    targets: tuple[str, ...]
    mining: Mining
    inference: Inference
    comparison: Comparison
    privacy: Privacy


class OutcomeCount(msgspec.Struct, frozen=True, rename={"term": "then"}):
    """Of the rows that know an outcome's column, those with the outcome and those without."""

    term: Term
    rows: Rows
    others: Rows


class Waypoint(msgspec.Struct, frozen=True, rename={"conditions": "if", "target": "then"}):
    """A find of the tested search that missed `min_proportion` or `min_lift`. It has no figures."""

    conditions: tuple[Term, ...]
    target: Term
    rank: int | None  # by strength among its outcome's finds of this length, if that was opened


class GroupRules(msgspec.Struct, frozen=True, omit_defaults=True):
    """The rules that a group of parties found for `column`, for a party that lacks it."""

    column: str
    group: tuple[int, ...]
    given: tuple[str, ...]  # the columns that conditions could use
    rows: int  # the group's rows in which `column` is known
    rules: tuple[Rule, ...]
    outcomes: tuple[OutcomeCount, ...] = ()


class Filling(msgspec.Struct, frozen=True):
    """How one party filled a column that it lacks."""

    party: int
    column: str
    rules: tuple[Rule, ...]
    mean: float | None  # for rows of a number column on which no rule fires


class Absence(msgspec.Struct, frozen=True):
    """The columns that a party's table lacks. Only `absent_columns = "infer"` opens that."""

    party: int
    columns: tuple[str, ...]


class Opened(msgspec.Struct, frozen=True):
    """How much a run opened of one of the ledger's kinds."""

    kind: str
    meaning: str
    verdicts: int  # answers of yes or no
    numbers: int


class JointRun(msgspec.Struct, frozen=True, omit_defaults=True):
    parties: int
    holders: tuple[int, ...]  # the parties that brought a table
    names: tuple[str, ...]  # from the study's [[sites]] and [[parties]], if it has them
    privacy_statement: tuple[Passage, ...]
    opened: tuple[Opened, ...] = ()
    engine: Literal["default", "mpyc"] = "default"
    sites: int = 0  # that only dialled out; `holders` and `names` count them first

    def role(self, number: int) -> str:
        return f"site {number}" if number < self.sites else f"party {number - self.sites}"


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """Rules, and everything needed to read and apply them."""

    format: int = FORMAT
    study: str
    date: datetime.date | None = None
    cohort: tuple[str, ...] = ()  # its criteria, in words
    rows: Annotated[int, msgspec.Meta(ge=0)]
    step_factor: Annotated[int, msgspec.Meta(ge=1, le=4)] = (
        1  # on the steps of `rules` and `outcomes`
    )
    columns: dict[str, ColumnTerms]
    hypotheses: tuple[Finding, ...] = ()
    rules: tuple[Rule, ...]
    steps: tuple[Waypoint, ...] = ()
    outcomes: tuple[OutcomeCount, ...] = ()
    left_out_columns: tuple[str, ...] = ()  # known in too few rows, or at too few sites
    left_out_outcomes: tuple[Term, ...] = ()  # likewise
    absences: tuple[Absence, ...] = ()
    inferred_columns: tuple[str, ...] = ()
    fillings: tuple[Filling, ...] = ()
    group_rules: tuple[GroupRules, ...] = ()
    settings: Settings
    fingerprint: str
    versions: dict[str, str] = msgspec.field(default_factory=lambda: {"hushrules": __version__})
    joint_run: JointRun | None = None  # None for the cleartext miner

    @property
    def count_step(self) -> int:
        """How many rows wide the steps of its counts are at least, or 0 if they are exact."""
        return self.settings.privacy.min_rows if self.format > 1 else 0

    @property
    def ladder(self) -> Ladder:
        """Of its rules' and outcomes' counts. In format 1, only its width applies, to bounds."""
        return Ladder.of_counts(self.settings.privacy).times(self.step_factor)

    @property
    def slack(self) -> int:
        """By how many rows some rules' exceptions can lie above their step."""
        return int(max((rule.slack or 0 for rule in self.rules), default=0))

    @property
    def is_tested(self) -> bool:
        return self.settings.mining.search == "tested"

    @property
    def is_searched(self) -> bool:
        return self.settings.mining.search != "none"

    @property
    def confidence(self) -> str:
        """Of each hypothesis's interval."""
        return confidence_text(self.settings.mining.significance, len(self.hypotheses))

    @property
    def contents(self) -> str:
        """How many hypotheses and rules it has, in words."""
        stated = f"{len(self.hypotheses):,} hypothes{'i' if len(self.hypotheses) == 1 else 'e'}s"
        rules = counted(len(self.rules), "rule")
        return " and ".join([stated] * bool(self.hypotheses) + [rules] * self.is_searched)

    @property
    def unused_columns(self) -> list[str]:
        """Those that too few rows or sites know. One that is held fixed is used all the same."""
        return [
            name
            for name, terms in self.columns.items()
            if (not terms.names or name in self.left_out_columns)
            and name not in self.settings.mining.adjust
            and self.is_searched
        ]

    @property
    def unused_outcomes(self) -> list[str]:
        """Those that were left out though their column was not."""
        unused = self.unused_columns
        return [term_text(t, self.columns) for t in self.left_out_outcomes if t[0] not in unused]

    @property
    def left_out(self) -> list[str]:
        return titles(self.unused_columns, self.columns) + self.unused_outcomes

    @property
    def outcomes_without_rules(self) -> list[str]:
        explained = {rule.target for rule in self.rules}
        return [term_text(o.term, self.columns) for o in self.outcomes if o.term not in explained]

    def __str__(self) -> str:
        lines = [f"{self.study}: {self.contents} from {counted(self.rows, 'row')}"]
        if self.cohort:
            lines += wrapped(f"Cohort: {'; '.join(self.cohort)}", "", "  ")
        if self.hypotheses:
            lines += ["", *self.hypothesis_lines()]
        if self.rules:
            listing = strongest_lines if self.is_tested else table_lines
            digits = self.settings.privacy.digits
            lines += [
                "",
                *listing(self.rules, self.columns, digits, self.ladder.width + self.slack),
            ]
        if notes := [line for note in self._notes() for line in wrapped(note, "", "  ")]:
            lines += ["", *notes]
        return joined_lines(lines)

    def hypothesis_lines(self) -> list[str]:
        return finding_lines(self.hypotheses, self.columns, self.settings.privacy, self.confidence)

    def _notes(self) -> Iterator[str]:
        if self.rules and not self.is_tested:
            yield "These rules are untested: some may be chance, or a difference between sites."
        if self.rules and self.is_tested and (unexplained := self.outcomes_without_rules):
            if len(unexplained) > 4:
                unexplained[3:] = [f"{len(unexplained) - 3:,} other outcomes"]
            yield f"No rule was found for {listed(unexplained, 'or')}."
        if self.steps:
            steps = counted(len(self.steps), "step")
            yield f"{steps} passed the tests but missed min_proportion or min_lift."
        if adjust := self.settings.mining.adjust:
            held = [
                title(n, self.columns) + " (in deciles)" * bool(self.columns[n].deciles)
                for n in adjust
            ]
            yield f"Held fixed, besides the site: {', '.join(held)}"
        if step := self.count_step:
            steps = counted(self.ladder.width, "row") + " or more" * (
                self.rows >= self.ladder.uncut
            )
            yield f"Counts are rounded down to steps of {steps}, the total to {2 * step:,}."
            if self.step_factor > 1 and any(rule.hits == step for rule in self.rules):
                yield f"Hits on the lowest step are given as {step:,}, which every rule needs."
            if self.slack:
                yield f"Misses with a + are few outside one site, and can be {self.slack:,} more."
        if self.left_out:
            yield f"Left out, with too few rows or at too few sites: {', '.join(self.left_out)}"
        if self.inferred_columns:
            yield f"Hold inferred values: {', '.join(self.inferred_columns)}"

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))

    def to_json(self) -> str:
        document = msgspec.to_builtins(self)
        for key in (key for key in _ONLY_IF_ANY if not document[key]):
            del document[key]
        if self.step_factor == 1:
            del document["step_factor"]
        if self.format == 1:
            write_format_1(document)
        return json_by_lines(document, _ITEMISED)


def load_result(path: Path) -> Result:
    """Read a `rules.json`. Raises InputError if it is not one."""
    return result_from(read_json(path, _WANTED), path)


def result_from(document: dict[str, Any], path: Path) -> Result:
    if "rules" not in document:
        raise InputError(f"{path} holds no rules. Give {_WANTED}.")
    check_format(document, FORMAT, path)
    if document["format"] == 1:
        read_format_1(document)
    result = convert(document, Result, str(path))
    for key in ("mining", "inference", "comparison", "privacy"):
        check_settings(getattr(result.settings, key), f"{path}: settings.{key}")
    if problem := _inconsistency(result):
        raise InputError(f"{path}: {problem}. Restore the file as hushrules wrote it.")
    return result


def _inconsistency(result: Result) -> str | None:
    targets = {split_target(target, result.columns)[0] for target in result.settings.targets}
    if not targets or not result.columns.keys() >= targets:
        return "settings.targets must name one or more of the columns"
    for name, terms in result.columns.items():
        if problem := terms.problem():
            return f"columns.{name}{problem}"
    for name in result.settings.mining.adjust:
        if name not in result.columns:
            return f"settings.mining.adjust has {name}, which is not among the columns"
    for column, _ in (term for finding in result.hypotheses for term in finding.terms):
        if column not in result.columns:
            return f"a hypothesis uses {column}, which is not among the columns"
    for rule in result.rules + result.steps:
        for column, label in (*rule.conditions, rule.target):
            terms = result.columns.get(column, ColumnTerms())
            if label not in (terms.names if (column, label) == rule.target else terms.conditions):
                return f"a rule uses {column} = {label}, which is not among the columns"
    return None
