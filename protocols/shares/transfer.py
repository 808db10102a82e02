"""Cleartext messages from one party to some others, for a method that is not all on shares."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from protocols.net.faults import garbled
from protocols.shares.ledger import MASKED, Envelope
from protocols.shares.party import Party
from protocols.shares.runtime import Letter

MAX_VALUES = 10_000_000  # in one array
_PIECE_BYTES = 1 << 20
_WIRE = np.dtype("<f8")


async def send(
    party: Party,
    kind: str,
    about: str,
    sender: int,
    receivers: Sequence[int],
    shape: tuple[int, ...],
    values: NDArray[Any] | None,
) -> NDArray[np.float64]:
    """Send the sender's finite `values`, of a shape that all know, to the receivers.

    Every party makes the call. The sender and the receivers get the values, and the others an
    empty array. Reveals: the values to the receivers, and nothing to anyone else. Every party's
    ledger says who sent what shape to whom.
    """
    runtime, size = party.runtime, prod(shape) * _WIRE.itemsize
    receivers = [index for index in receivers if index != sender]
    if kind == MASKED or min(shape) < 0 or prod(shape) > MAX_VALUES:
        raise ValueError(f'cannot send an array of shape {shape} as "{kind}"')
    if party.index == sender and (values is None or values.shape != shape):
        raise ValueError(f"the array to send does not have the announced shape {shape}")
    own = values.astype(_WIRE).tobytes() if values is not None and party.index == sender else b""

    async def exchange() -> NDArray[np.float64]:
        pending = []
        for start in range(0, size, _PIECE_BYTES):
            piece = own[start : start + _PIECE_BYTES]
            payloads = [piece if index in receivers else None for index in runtime.everyone]
            pending.append(runtime.post([sender], payloads, min(size - start, _PIECE_BYTES)))
        pieces = (
            [(await collect())[0] for collect in pending] if party.index in receivers else [own]
        )
        return np.frombuffer(b"".join(pieces), _WIRE).astype(np.float64)

    array: NDArray[np.float64] = await runtime.open(
        kind, about, Letter(shape, exchange, Envelope(sender, receivers, shape))
    )
    if not np.isfinite(array).all():
        raise garbled(sender)
    return array.reshape(shape) if party.index in (sender, *receivers) else array
