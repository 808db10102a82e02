"""A process's place in the network: its index, where it listens, and whom it dials."""

import errno
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hushrules.base.errors import InputError
from hushrules.base.limits import MAX_PARTIES

if TYPE_CHECKING:
    from protocols.net.proxy import Proxy
    from protocols.net.tls import Credentials

LOOPBACK = "127.0.0.1"
# Sites that only dial out have indices from here on, so that no index depends on a count.
FIRST_SITE = MAX_PARTIES

Address = tuple[str, int]


def is_site(index: int) -> bool:
    return index >= FIRST_SITE


def role_name(index: int) -> str:
    return f"site {index - FIRST_SITE}" if is_site(index) else f"party {index}"


def file_label(index: int) -> str:
    return role_name(index).replace(" ", "")


@dataclass(frozen=True)
class Seat:
    """A site dials every computing party, and a party dials those with a higher index."""

    index: int
    addresses: list[Address]  # of the computing parties
    listener: socket.socket | None
    timeout: float  # for a peer that is silent
    wait: float  # for one that is absent
    names: tuple[str, ...] = ()  # of `everyone`, if a study lists them
    credentials: "Credentials | None" = None  # None on loopback only
    site_count: int = 0
    proxy: "Proxy | None" = None

    @property
    def is_site(self) -> bool:
        return is_site(self.index)

    @property
    def parties(self) -> range:
        return range(len(self.addresses))

    @property
    def sites(self) -> range:
        return range(FIRST_SITE, FIRST_SITE + self.site_count)

    @property
    def everyone(self) -> list[int]:
        """In the order in which jobs and results number them."""
        return [*self.sites, *self.parties]

    @property
    def number(self) -> int:
        return self.everyone.index(self.index)

    @property
    def dials(self) -> range:
        return self.parties if self.is_site else self.parties[self.index + 1 :]

    @property
    def accepts(self) -> list[int]:
        return [] if self.is_site else [*self.parties[: self.index], *self.sites]

    def name(self, index: int) -> str:
        listed = f" ({self.names[self.everyone.index(index)]})" if self.names else ""
        return role_name(index) + listed

    def listing(self, indices: Iterable[int]) -> str:
        *others, last = map(self.name, indices)
        return f"{', '.join(others)} and {last}" if others else last


def is_dialled(index: int, site_count: int) -> bool:
    return not is_site(index) and (index > 0 or site_count > 0)


def listen(address: Address, option: str) -> socket.socket:
    """`option` is how a user chooses another address."""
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
