"""A joint run over TLS, with every link passing through a proxy on loopback that delays it."""

import asyncio
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from benchmarks.runs import Run, Workload, timed
from hushrules.study.certificates import write_key_pair

HOST = "127.0.0.1"


def mine_with_delay(workload: Workload, mode: str, round_trip: float) -> Run:
    with ExitStack() as stack:
        holders = [stack.enter_context(socket.create_server((HOST, 0))) for _ in workload.tables]
        public = [socket.create_server((HOST, 0)) for _ in workload.tables]
        private = [holder.getsockname()[1] for holder in holders]
    with tempfile.TemporaryDirectory() as name, _proxies(public, private, round_trip / 2):
        folder, study, commands = Path(name), workload.study_for(mode), []
        for party, table in enumerate(workload.tables):
            key, certificate, _ = write_key_pair(folder / str(party), days=1)
            study += f'[[parties]]\nname = "{party}"\ncertificate = "{certificate.name}"\n'
            study += f'address = "{HOST}:{public[party].getsockname()[1]}"\n'
            commands.append(
                [
                    "protocols.mine",
                    "--study",
                    folder / "study.toml",
                    f"-I{party}",
                    "--data",
                    table,
                    "--key",
                    key,
                    "--listen",
                    f"{HOST}:{private[party]}",
                ]
            )
        (folder / "study.toml").write_text(study)
        return timed(commands, folder)


@contextmanager
def _proxies(public: list[socket.socket], private: list[int], delay: float) -> Iterator[None]:
    stop = threading.Event()

    async def serve() -> None:
        servers = [
            await asyncio.start_server(partial(_relay, port, delay), sock=listener)
            for listener, port in zip(public, private, strict=True)
        ]
        await asyncio.to_thread(stop.wait)
        for server in servers:
            server.close()

    thread = threading.Thread(target=asyncio.run, args=(serve(),))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


async def _relay(
    port: int, delay: float, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    with suppress(OSError, asyncio.CancelledError):
        # Accepted sockets would otherwise hold small messages back, adding to the delay.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        onward_reader, onward_writer = await asyncio.open_connection(HOST, port)
        await asyncio.gather(
            _pipe(reader, onward_writer, delay), _pipe(onward_reader, writer, delay)
        )
    writer.close()


async def _pipe(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
    loop = asyncio.get_running_loop()
    held: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def take() -> None:
        with suppress(OSError):
            while data := await reader.read(1 << 20):
                held.put_nowait((loop.time() + delay, data))
        held.put_nowait((loop.time() + delay, b""))

    async def give() -> None:
        while not writer.is_closing():
            due, data = await held.get()
            await asyncio.sleep(due - loop.time())
            writer.write(data) if data else writer.close()

    await asyncio.gather(take(), give())
