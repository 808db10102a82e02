"""An HTTP CONNECT proxy for tests. Arguments: where to listen, the login, and whom it may reach."""

import asyncio
import sys
from base64 import b64encode
from contextlib import suppress

address, login, *allowed = sys.argv[1:]


async def relay(reader, writer):
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


async def serve(reader, writer):
    head = await reader.readuntil(b"\r\n\r\n")
    method, target = head.decode().split()[:2]
    if b"Proxy-Authorization: Basic " + b64encode(login.encode()) not in head:
        status = "407 Proxy Authentication Required"
    elif method != "CONNECT" or target not in allowed:
        status = "403 Forbidden"
    else:
        try:
            far_reader, far_writer = await asyncio.open_connection(*target.split(":"))
        except OSError:
            status = "502 Bad Gateway"
        else:
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(relay(reader, far_writer), relay(far_reader, writer))
            return
    writer.write(f"HTTP/1.1 {status}\r\n\r\n".encode())
    writer.close()


async def main():
    server = await asyncio.start_server(serve, *address.split(":"))
    print("listening", flush=True)
    await server.serve_forever()


asyncio.run(main())
