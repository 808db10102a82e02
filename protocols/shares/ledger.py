"""The record of everything that a run opened."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MASKED = "masked"  # values opened under a fresh random mask, inside a primitive
OUTPUT = "output"  # what a program opens through `mpc`
TRANSFER = "transfer"  # what it sends in the clear
DIVISOR = "divisor"  # whether one of a program's field divisions is by zero


class Envelope(NamedTuple):
    sender: int | None  # None for a secret that is opened to some parties
    receivers: Sequence[int]
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Openable:
    """Something to open, and how `Ledger.open` has its shares exchanged and joined."""

    shape: tuple[int, ...]
    exchange: Callable[[], Awaitable[Any]]

    def entry(self, opened: Any) -> NDArray[Any] | Envelope:
        """What the ledger says of it."""
        return opened


class Ledger:
    def __init__(self, allowed: Mapping[str, str]) -> None:
        self.allowed = dict(allowed)
        self.entries: list[dict[str, Any]] = []
        self.masked = 0
        self.unfinished: Counter[tuple[str, str]] = Counter()  # by kind and `about`

    async def open(self, kind: str, about: str, secret: Openable) -> Any:
        """Open `secret` and write it down. Nothing else opens anything."""
        self.admit(kind)
        self.unfinished[kind, about] += 1
        opened = await secret.exchange()
        self.unfinished[kind, about] -= 1
        self.record(kind, about, secret.entry(opened))
        return opened

    def admit(self, kind: str) -> None:
        """Stop the run, before anything is sent, unless it may open values of this kind."""
        if kind != MASKED and kind not in self.allowed:
            raise RuntimeError(
                f'an opening of kind "{kind}", which this run does not allow: '
                f"it opens only {list(self.allowed)}"
            )

    def record(self, kind: str, about: str, values: NDArray[Any] | Envelope) -> None:
        if isinstance(values, Envelope):
            envelope = {"from": values.sender, "to": values.receivers, "shape": values.shape}
            self.entries.append({"kind": kind, "about": about, "values": envelope})
        elif kind == MASKED:
            self.masked += values.size
        elif values.size:
            self.entries.append({"kind": kind, "about": about, "values": _listed(values)})

    def to_jsonl(self) -> str:
        about = "values opened under a fresh random mask, which show nothing"
        entries = [*self.entries, {"kind": MASKED, "about": about, "count": self.masked}]
        return "".join(map(_line, entries))

    def after_failure(self) -> str:
        """As `to_jsonl`, and then the openings that were under way. Others may have seen those."""
        begun: list[dict[str, Any]] = [
            {"kind": kind, "about": about, "unfinished": True}
            for kind, about in self.unfinished.elements()
            if kind != MASKED
        ]
        about = "the run failed, so no ledgers were compared: others may have opened more"
        end = {"kind": "failure", "about": about}
        return self.to_jsonl() + "".join(map(_line, [*begun, end]))

    def in_any_order(self) -> str:
        """Alike at all parties, even if they opened side by side, or from lines of their own."""
        return "".join(sorted(_line(entry | {"about": ""}) for entry in self.entries))


def _line(entry: Mapping[str, Any]) -> str:
    return json.dumps(entry, ensure_ascii=False, default=int) + "\n"  # int, for field elements


def _listed(values: NDArray[Any]) -> Any:
    """Integers as they are, and each row of verdicts as one string of 0 and 1."""
    if values.dtype != bool:
        return values.tolist()
    if values.ndim > 1:
        return [_listed(row) for row in values]
    return (values.view(np.uint8) + ord("0")).tobytes().decode()
