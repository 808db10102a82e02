"""Making the links: dialling some peers, accepting the others, and dropping strays."""

import asyncio
import asyncio.sslproto
import socket
import ssl
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any

from hushrules.base.errors import InputError
from protocols.net.link import Link
from protocols.net.proxy import ProxyProblem
from protocols.net.seat import Seat, role_name

_RETRY_SECONDS = 0.1
_SLOWEST_RETRY_SECONDS = 10  # a site may dial for hours
_HANDSHAKE_SECONDS = 15
_PROXY_SECONDS = 10  # less, so that a silent proxy is not taken for a silent party
_TLS_BUFFER_BYTES = 16 << 10  # one TLS record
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
        fail: Callable[[BaseException], None],
    ) -> None:
        self.obstacles: dict[int, str] = {}
        self._seat = seat
        self._new_link = new_link
        self._refuse_certificate = refuse_certificate
        self._fail = fail
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self) -> None:
        if self._seat.listener and self._seat.sites:
            # asyncio would keep a quarter of a megabyte, twice over, for each site's link.
            asyncio.sslproto.SSLProtocol.max_size = _TLS_BUFFER_BYTES
        if self._seat.listener:
            self._spawn(self._accept(self._seat.listener))
        for peer in self._seat.dials:
            self.dial(peer)

    def dial(self, peer: int) -> None:
        self._spawn(self._dial(peer))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _dial(self, peer: int) -> None:
        host, port = self._seat.addresses[peer]
        self.obstacles[peer] = f"{host}:{port} does not answer"
        began = self._loop.time()
        while True:
            try:
                link = await asyncio.wait_for(self._connect(peer), _HANDSHAKE_SECONDS)
            except ssl.SSLCertVerificationError as error:
                self._refuse_certificate(peer, rejection(error))
                return
            except InputError as error:
                self._fail(error)
                return
            except (OSError, UnicodeError) as error:
                self.obstacles[peer] = f"{host}:{port} {_describe(error)}"
            else:
                self.obstacles[peer] = f"{host}:{port} is in use, but not by that party"
                if await self._greets(link):
                    return
            pause = _RETRY_SECONDS + (self._loop.time() - began) / 50
            await asyncio.sleep(min(pause, _SLOWEST_RETRY_SECONDS))

    async def _connect(self, peer: int) -> Link:
        seat, (host, port) = self._seat, self._seat.addresses[peer]
        options: dict[str, Any] = {"host": host, "port": port}
        if seat.proxy:
            tunnel = asyncio.to_thread(seat.proxy.tunnel, (host, port), _PROXY_SECONDS)
            options = {"sock": await tunnel}
        if seat.credentials:
            options["ssl"] = seat.credentials.client_context
            options["server_hostname"] = dialler_name(seat.index)
        _, link = await self._loop.create_connection(lambda: self._new_link(peer), **options)
        return link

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
        for party in self._seat.accepts:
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
    if isinstance(error, ProxyProblem):
        return str(error)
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
    return f"from-{role_name(party).replace(' ', '-')}.hushrules.invalid"


def rejection(error: ssl.SSLCertVerificationError) -> str:
    if error.verify_code in _EXPIRY_CODES:
        return "presented a certificate that has expired or is not yet valid"
    return "presented a certificate that the study does not list"
