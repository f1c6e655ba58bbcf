"""A slow link, for kernels without netem: a TCP relay on loopback that delays each direction by half the round trip."""

import asyncio
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

ROUND_TRIP = 0.05


async def _carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    loop, queue = asyncio.get_running_loop(), asyncio.Queue[tuple[float, bytes]]()

    async def deliver() -> None:
        while True:
            due, data = await queue.get()
            await asyncio.sleep(due - loop.time())
            if not data:
                return writer.close()
            writer.write(data)

    delivery = asyncio.create_task(deliver())
    with suppress(OSError):
        while data := await reader.read(65536):
            queue.put_nowait((loop.time() + ROUND_TRIP / 2, data))
    queue.put_nowait((loop.time() + ROUND_TRIP / 2, b""))
    await delivery


async def _relay(address: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await asyncio.sleep(ROUND_TRIP)  # TCP's own handshake
    far_reader, far_writer = await asyncio.open_connection(address, 22)
    await asyncio.gather(_carry(reader, far_writer), _carry(far_reader, writer))


def slow_ports(addresses: Sequence[str]) -> list[int]:
    """For each address, a port on loopback that leads to its sshd until this process ends."""
    loop = asyncio.new_event_loop()
    servers = [loop.run_until_complete(asyncio.start_server(partial(_relay, it), "127.0.0.1", 0)) for it in addresses]
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return [server.sockets[0].getsockname()[1] for server in servers]
