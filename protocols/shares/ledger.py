"""The record of everything that a run opened."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MASKED = "masked"  # values opened under a fresh random mask, inside a primitive


class Envelope(NamedTuple):
    sender: int
    receivers: Sequence[int]
    shape: tuple[int, ...]


class Ledger:
    def __init__(self, allowed: Mapping[str, str]) -> None:
        self._allowed = allowed
        self.entries: list[dict[str, Any]] = []
        self.masked = 0

    def admit(self, kind: str) -> None:
        """Stop the run, before anything is sent, unless it may open values of this kind."""
        if kind != MASKED and kind not in self._allowed:
            raise RuntimeError(f'bug: an opening of kind "{kind}", which this run does not allow')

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
        return "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)


def _listed(values: NDArray[Any]) -> Any:
    """Integers as they are, and each row of verdicts as one string of 0 and 1."""
    if values.dtype != bool:
        return values.tolist()
    if values.ndim > 1:
        return [_listed(row) for row in values]
    return (values.view(np.uint8) + ord("0")).tobytes().decode()
