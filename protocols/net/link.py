"""One connection to a peer: labelled messages in bounded frames, and control frames."""

import asyncio
import struct
from collections.abc import Callable
from enum import IntEnum
from typing import Any, Protocol

from hushrules.base.meter import Meter

MAX_MESSAGE = 64 << 20
MAX_HELLO = 4 << 20
MAX_SUMMAND = 32 << 10  # small, since hundreds of links may each hold part of one
MAX_UNCLAIMED = 2 << 30  # bytes that have arrived before the protocol asked for them

_HEADER = struct.Struct("<BqII")  # frame kind, label, round, payload size
_LABELS = 1 << 63  # a label need only tell apart the messages that are under way


class Frame(IntEnum):
    HELLO = 0xB1
    DATA = 0xB2
    HEARTBEAT = 0xB3
    RESULT = 0xB4
    GOODBYE = 0xB5
    ROLL = 0xB6  # whom a computing party still awaits
    START = 0xB7  # from a computing party to a site
    SUMMAND = 0xB8  # a site's shares, which a computing party adds up as they arrive


_LARGEST = {
    Frame.DATA: MAX_MESSAGE,
    Frame.HEARTBEAT: 0,
    Frame.RESULT: 64,
    Frame.GOODBYE: 256,
    Frame.ROLL: 256,
    Frame.START: 0,
    Frame.SUMMAND: MAX_SUMMAND,
}


class Listener(Protocol):
    def opened(self, link: "Link") -> None: ...
    def heard(self, link: "Link", frame: Frame, payload: bytes) -> None: ...
    def garbled(self, link: "Link") -> None: ...
    def closed(self, link: "Link") -> None: ...


class Link(asyncio.Protocol):
    """`send` and `receive` are what MPyC asks of a connection."""

    transport: Any

    def __init__(self, meter: Meter, peer: int | None, listener: Listener) -> None:
        self.peer_pid = peer
        self.dialled = peer is not None
        self.greeted = False
        self.silent_seconds = 0.0
        self.overdue_seconds = 0.0
        self.beat_seconds = 0.0  # how often the peer needs a heartbeat
        self.unbeaten_seconds = 0.0
        self.take_summand: Callable[[int, bytes], bool] = lambda label, payload: False
        self.muted = False
        self.gone = False
        self._listener = listener
        self._meter = meter
        self._unparsed = bytearray()
        self._messages: dict[int, bytes | asyncio.Future[bytes]] = {}  # a future, if awaited
        self._unclaimed = 0
        self._deaf = False

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        self._listener.opened(self)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.gone:  # or else we dropped it, and know why
            self.muted = self.gone = True
            self._listener.closed(self)

    @property
    def is_awaited(self) -> bool:
        return not all(isinstance(message, bytes) for message in self._messages.values())

    def drop(self) -> None:
        self.muted = self.gone = True
        self.transport.abort()

    def _stop_listening(self) -> None:
        self._deaf = True
        self._listener.garbled(self)

    def send(self, pc: int, payload: bytes, frame: Frame = Frame.DATA) -> None:
        if len(payload) > MAX_MESSAGE:
            raise ValueError(f"a message of {len(payload):,} bytes; the limit is {MAX_MESSAGE:,}")
        self._meter.count("bytes", _HEADER.size + len(payload))
        self.send_frame(frame, payload, pc % _LABELS)

    def send_frame(self, frame: Frame, payload: bytes = b"", label: int = 0) -> None:
        if not self.muted and not self.transport.is_closing():
            header = _HEADER.pack(frame, label, self._meter.rounds + 1, len(payload))
            self.transport.write(header + payload)

    def receive(self, pc: int) -> "bytes | asyncio.Future[bytes]":
        label = pc % _LABELS
        message = self._messages.pop(label, None)
        if isinstance(message, bytes):
            self._unclaimed -= len(message)
            return message
        return self._messages.setdefault(label, asyncio.Future())

    async def expect(self, label: int, size: int | None) -> bytes:
        """The message with this label, which must have exactly `size` bytes, if that is given."""
        message = self.receive(label)
        payload: bytes = message if isinstance(message, bytes) else await message
        if size not in (None, len(payload)):
            self._stop_listening()
            await asyncio.Future()  # the run has failed; never compute on these bytes
        return payload

    def data_received(self, data: bytes) -> None:
        self.silent_seconds = 0.0
        buffer = self._unparsed
        buffer += b"" if self._deaf else data
        while not (self.gone or self._deaf) and len(buffer) >= _HEADER.size:
            frame, label, round_, size = _HEADER.unpack_from(buffer)
            largest = _LARGEST if self.greeted else {Frame.HELLO: MAX_HELLO}
            if size > largest.get(frame, -1) or self._unclaimed > MAX_UNCLAIMED:
                self._stop_listening()
                return
            end = _HEADER.size + size
            if len(buffer) < end:
                return
            payload = bytes(memoryview(buffer)[_HEADER.size : end])
            del buffer[:end]
            if frame == Frame.DATA:
                self._meter.rounds = max(self._meter.rounds, round_)
                self._deliver(label, payload)
            elif frame == Frame.SUMMAND:
                if not self.take_summand(label, payload):
                    self._stop_listening()
            elif frame != Frame.HEARTBEAT:
                self._listener.heard(self, Frame(frame), payload)

    def _deliver(self, label: int, payload: bytes) -> None:
        self.overdue_seconds = 0.0
        waiting = self._messages.pop(label, None)
        if waiting is None:
            self._messages[label] = payload
            self._unclaimed += len(payload)
        elif isinstance(waiting, bytes):
            self._stop_listening()
        elif not waiting.done():
            waiting.set_result(payload)
