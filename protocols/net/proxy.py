"""Going out through an HTTP CONNECT proxy, which then relays TLS that it cannot read."""

import socket
from base64 import b64encode
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from hushrules.base.errors import InputError
from hushrules.base.text import printable

VARIABLE = "HUSHRULES_PROXY"
_TURNED_DOWN = "Tunnel connection failed: "  # how http.client reports the proxy's status
_FINAL_STATUSES = ("401", "403", "405", "407")  # asking again could only lock an account


class ProxyProblem(OSError):
    """Its text says what the proxy did, and may pass."""


class Proxy(NamedTuple):
    host: str
    port: int
    headers: dict[str, str]

    @classmethod
    def at(cls, url: str) -> "Proxy":
        """No message quotes the URL, since it may hold a password."""
        try:
            parts = urlsplit(url if "//" in url else f"http://{url}")
            host, port = parts.hostname, parts.port or 80
        except ValueError:
            host = None
        if not host or parts.scheme != "http" or not host.isprintable() or " " in host:
            raise InputError(
                f"Give --proxy or {VARIABLE} as http://HOST:PORT, or as "
                "http://USER:PASSWORD@HOST:PORT with signs such as / and # percent-encoded."
            )
        if parts.username is None:
            return cls(host, port, {})
        login = f"{unquote(parts.username)}:{unquote(parts.password or '')}".encode()
        return cls(host, port, {"Proxy-Authorization": f"Basic {b64encode(login).decode()}"})

    def tunnel(self, target: tuple[str, int], seconds: float) -> socket.socket:
        """Blocks until the proxy has connected to `target`."""
        host, port = target
        connection = HTTPConnection(self.host, self.port, timeout=seconds)
        connection.set_tunnel(f"[{host}]" if ":" in host else host, port, dict(self.headers))
        try:
            connection.connect()
        except (OSError, HTTPException, UnicodeError) as error:
            connection.close()
            proxy = f"the proxy at {self.host}:{self.port}"
            _, is_answer, status = printable(str(error)[:200]).partition(_TURNED_DOWN)
            if status.startswith(_FINAL_STATUSES):
                raise InputError(
                    f"Asked for {host}:{port}, {proxy} answers {status}. Check the user and "
                    "password, and have CONNECT to that address allowed."
                ) from None
            outcome = f"answers {status}" if is_answer else "does not answer as a proxy"
            raise ProxyProblem(f"is not reached: {proxy} {outcome}") from None
        return connection.sock
