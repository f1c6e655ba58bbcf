"""A slow line to the registry: a TCP relay that lets image blobs trickle while a flag file exists."""

import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

FLAG = Path("/run/throttle")
SECONDS_PER_BYTE = 2
PORT, REGISTRY_PORT = 5001, 5000


def _send_on(client: socket.socket, registry: socket.socket, wants_blob: threading.Event) -> None:
    with suppress(OSError):
        while data := client.recv(65536):
            if b"/blobs/" in data:
                wants_blob.set()
            registry.sendall(data)
        registry.shutdown(socket.SHUT_WR)


def _relay(client: socket.socket, address: str) -> None:
    wants_blob = threading.Event()
    with suppress(OSError), client, socket.create_connection((address, REGISTRY_PORT)) as registry:
        threading.Thread(target=_send_on, args=(client, registry, wants_blob), daemon=True).start()
        while data := registry.recv(65536):
            sent = data.find(b"\r\n\r\n") + 4 if data.startswith(b"HTTP/") else 0
            client.sendall(data[:sent])
            while sent < len(data) and wants_blob.is_set() and FLAG.exists():
                client.sendall(data[sent : sent + 1])
                sent += 1
                time.sleep(SECONDS_PER_BYTE)
            client.sendall(data[sent:])


def main() -> None:
    address = sys.argv[1]
    with socket.create_server((address, PORT)) as server:
        while True:
            client, _ = server.accept()
            threading.Thread(target=_relay, args=(client, address), daemon=True).start()
