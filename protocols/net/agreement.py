"""The first message on a link: what the parties must agree on before any share is sent."""

import datetime
import hashlib
import secrets
from collections.abc import Iterable, Mapping
from typing import Annotated, NamedTuple

import msgspec

from hushrules import __version__
from hushrules.base.text import printable

PROTOCOL_VERSION = 6

_SHOWN_LENGTH = 80
_SHOWN_DIFFERENCES = 5


class Hello(msgspec.Struct, frozen=True):
    """Public facts alone. Only fields with defaults may be added, so that releases can talk."""

    index: int
    software: dict[str, str]
    terms: dict[str, str]  # the job and every setting of the study
    timeout: Annotated[float, msgspec.Meta(ge=0)] = 0  # after which it takes a peer for dead
    nonce: str = msgspec.field(default_factory=lambda: secrets.token_hex(16))
    date: datetime.date = msgspec.field(
        default_factory=lambda: datetime.datetime.now(datetime.UTC).date()
    )

    @classmethod
    def of(cls, index: int, parties: int, terms: Mapping[str, str], timeout: float) -> "Hello":
        software = {"the protocol version": str(PROTOCOL_VERSION), "the release": __version__}
        everything = {"the number of parties": str(parties), **terms}
        return cls(index, software, {k: _short(v) for k, v in everything.items()}, timeout)

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def decode(cls, payload: bytes) -> "Hello | None":
        try:
            return msgspec.json.decode(payload, type=cls)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return None

    def mismatch(self, theirs: "Hello") -> str | None:
        """What differs at the other party, and the remedy, if anything does."""
        if found := _differences(self.software, theirs.software):
            return f"runs other software: {found}. Install the same release everywhere."
        if found := _differences(self.terms, theirs.terms):
            return f"has a different study: {found}. Use the same study and options everywhere."
        return None


class Occasion(NamedTuple):
    """What tells this run from any other, alike at all its parties and sites."""

    digest: bytes
    date: datetime.date

    @classmethod
    def of(cls, hellos: Iterable[Hello]) -> "Occasion":
        """From the computing parties' first messages."""
        ordered = sorted(hellos, key=lambda hello: hello.index)
        nonces = msgspec.json.encode([hello.nonce for hello in ordered])
        return cls(hashlib.sha256(nonces).digest(), ordered[0].date)


def _short(value: str) -> str:
    if len(value) <= _SHOWN_LENGTH:
        return value
    return f"{value[:40]}… (digest {hashlib.sha256(value.encode()).hexdigest()[:24]})"


def _differences(ours: Mapping[str, str], theirs: Mapping[str, str]) -> str:
    keys = [key for key in {**ours, **theirs} if ours.get(key) != theirs.get(key)]
    shown = [
        f"{key[:200]} is {theirs.get(key, 'not set')[:200]} there "
        f"and {ours.get(key, 'not set')} here"
        for key in keys[:_SHOWN_DIFFERENCES]
    ]
    if len(keys) > len(shown):
        shown.append(f"and {len(keys) - len(shown)} more")
    return printable("; ".join(shown))
