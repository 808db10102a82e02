"""A party's place in the network: its index, where it listens, and whom it dials."""

import errno
import socket
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hushrules.base.errors import InputError

if TYPE_CHECKING:
    from protocols.net.tls import Credentials

LOOPBACK = "127.0.0.1"

Address = tuple[str, int]


@dataclass(frozen=True)
class Seat:
    """Lower indices dial higher ones, so party 0 needs no listener."""

    index: int
    addresses: list[Address]
    listener: socket.socket | None
    timeout: float
    names: tuple[str, ...] = ()
    credentials: "Credentials | None" = None  # None on loopback only

    def name(self, party: int) -> str:
        return f"party {party}" + (f" ({self.names[party]})" if self.names else "")


def listen(index: int, address: Address, option: str) -> socket.socket | None:
    """The listener for party `index`. `option` is how a user chooses another address."""
    if index == 0:
        return None
    try:
        family, *_, resolved = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
        return socket.create_server(resolved, family=family)
    except (OSError, UnicodeError) as error:
        host, port = address
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is already in use on {host}. "
                f"Stop the program that holds it, or choose another with {option}."
            ) from None
        raise InputError(
            f"Cannot listen on {host}:{port} ({getattr(error, 'strerror', error)}). "
            f"Give an address of this machine with {option}."
        ) from None
