"""An agent's loopback proxies, which fail over between servers."""

import json
import select
import socket
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from . import log
from .layout import write


class Balancer:
    def __init__(self, state_file: Path, server_url: str, port: int) -> None:
        self._state_file, self._server_url = state_file, server_url
        self._default = urlsplit(server_url).netloc
        self._known: list[str] = []
        self._preferred = self._default
        with suppress(OSError, ValueError, KeyError):
            state = json.loads(state_file.read_bytes())
            if state["ServerURL"] == server_url:
                self._known = state["ServerAddresses"]
        self._listener = socket.create_server(("127.0.0.1", port))
        log.info(f"Running load balancer {state_file.stem} 127.0.0.1:{port} -> {self._known}")
        log.background(self._accept)

    def update(self, hosts: list[str]) -> None:
        self._known = [f"{host}:{urlsplit(self._server_url).port}" for host in hosts]
        state = {"ServerURL": self._server_url, "ServerAddresses": self._known}
        write(self._state_file, json.dumps(state, indent=2), 0o644)

    def _candidates(self) -> list[str]:
        addresses = list(dict.fromkeys([*self._known, self._default]))
        start = addresses.index(self._preferred) if self._preferred in addresses else 0
        return addresses[start:] + addresses[:start]

    def prefer_next(self) -> None:
        """For a server that accepts connections but is of no use."""
        candidates = self._candidates()
        self._preferred = candidates[1 % len(candidates)]

    def _accept(self) -> None:
        while True:
            log.background(partial(self._relay, self._listener.accept()[0]))

    def _dial(self) -> socket.socket:
        for address in self._candidates():
            host, _, port = address.rpartition(":")
            with suppress(OSError):
                connection = socket.create_connection((host, int(port)), timeout=1)
                connection.settimeout(None)
                self._preferred = address
                return connection
        raise ConnectionError("all servers failed")

    def _relay(self, client: socket.socket) -> None:
        with suppress(OSError), client, self._dial() as server:
            other = {client: server, server: client}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for source in select.select(list(other), [], [])[0]:
                    data = source.recv(65536)
                    if not data:
                        return
                    other[source].sendall(data)
