"""Making the links: dialling higher parties, accepting lower ones, and dropping strays."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any

from protocols.net.link import Link
from protocols.net.seat import Seat

_RETRY_SECONDS = 0.1
_HANDSHAKE_SECONDS = 15
_EXPIRY_CODES = {9, 10}  # OpenSSL's "not yet valid" and "has expired"


# The name that an incoming handshake gave. A connection's callbacks run in its task's context.
_claims: ContextVar[list[str | None]] = ContextVar("claims")


class Connector:
    """Keeps trying until each party is linked, and notes what stands in the way of each."""

    def __init__(
        self,
        seat: Seat,
        new_link: Callable[[int | None], Link],
        refuse_certificate: Callable[[int, str], None],
    ) -> None:
        self.obstacles: dict[int, str] = {}
        self._seat = seat
        self._new_link = new_link
        self._refuse_certificate = refuse_certificate
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self) -> None:
        if self._seat.listener:
            self._spawn(self._accept(self._seat.listener))
        for peer in range(self._seat.index + 1, len(self._seat.addresses)):
            self._spawn(self._dial(peer))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _dial(self, peer: int) -> None:
        host, port = self._seat.addresses[peer]
        options: dict[str, Any] = {}
        if self._seat.credentials:
            options["ssl"] = self._seat.credentials.client_context
            options["server_hostname"] = dialler_name(self._seat.index)
        self.obstacles[peer] = f"{host}:{port} does not answer"
        while True:
            try:
                dialling = self._loop.create_connection(
                    lambda: self._new_link(peer), host, port, **options
                )
                _, link = await asyncio.wait_for(dialling, _HANDSHAKE_SECONDS)
            except ssl.SSLCertVerificationError as error:
                self._refuse_certificate(peer, rejection(error))
                return
            except (OSError, UnicodeError) as error:
                self.obstacles[peer] = f"{host}:{port} {_describe(error)}"
            else:
                self.obstacles[peer] = f"{host}:{port} is in use, but not by that party"
                if await self._greets(link):
                    return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _accept(self, listener: socket.socket) -> None:
        # It goes on listening to the end, so that a health check keeps finding the port open.
        listener.setblocking(False)
        while True:
            try:
                connection, _ = await self._loop.sock_accept(listener)
            except OSError:
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._spawn(self._admit(connection))

    async def _admit(self, connection: socket.socket) -> None:
        claims: list[str | None] = []
        _claims.set(claims)
        options: dict[str, Any] = {}
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._seat.credentials:
                context = self._seat.credentials.server_context
                context.sni_callback = lambda _, name, __: _claims.get().append(name)
                options = {"ssl": context, "ssl_handshake_timeout": _HANDSHAKE_SECONDS}
            _, link = await self._loop.connect_accepted_socket(
                lambda: self._new_link(None), connection, **options
            )
        except OSError as error:
            connection.close()
            if claims:
                self._note_failed_handshake(claims[0], error)
        else:
            await self._greets(link)

    def _note_failed_handshake(self, claim: str | None, error: OSError) -> None:
        """Anyone can cause one, so it never ends the run. It only explains a later timeout."""
        for party in range(self._seat.index):
            if claim != dialler_name(party):
                continue
            if isinstance(error, ssl.SSLCertVerificationError):
                self.obstacles[party] = f"a connection in its name {rejection(error)}"
            # A party that gives up also breaks off, which must not hide the earlier cause.
            self.obstacles.setdefault(
                party,
                "a connection in its name broke off the handshake, as it would if it refused "
                "our certificate",
            )

    async def _greets(self, link: Link) -> bool:
        """Whether the other end turns out to be a party. If not, it is dropped."""
        deadline = self._loop.time() + _HANDSHAKE_SECONDS
        while not (link.greeted or link.gone) and self._loop.time() < deadline:
            await asyncio.sleep(_RETRY_SECONDS)
        if not link.greeted:
            link.drop()
        return link.greeted


def _describe(error: Exception) -> str:
    if isinstance(error, socket.gaierror | UnicodeError):
        return "is not a known host"
    if isinstance(error, ssl.SSLError | ConnectionResetError):
        return "is in use, but not by that party"
    if isinstance(error, ConnectionRefusedError):
        return "refuses connections"
    return "does not answer"


def dialler_name(party: int) -> str:
    """Sent as the server name, so that a refused handshake can be put down to a party.

    It proves nothing, and only ever words an error.
    """
    return f"from-party-{party}.hushrules.invalid"


def rejection(error: ssl.SSLCertVerificationError) -> str:
    if error.verify_code in _EXPIRY_CODES:
        return "presented a certificate that has expired or is not yet valid"
    return "presented a certificate that the study does not list"
