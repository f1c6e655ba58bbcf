"""The Rancher server, as far as nodes and agents see it."""

import base64
import hashlib
import hmac
import json
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from . import log
from .log import Failure
from .management import HOME, SETTING, Management

REQUESTS = Path("/var/log/rancher-requests.log")


def cacerts() -> str:
    setting = SETTING.read_text()
    return setting if not setting or setting.endswith("\n") else setting + "\n"


def asset(name: str) -> bytes:
    """Like Rancher, it answers an unknown name with the UI's index page."""
    files = (HOME / "override" / name, HOME / "assets" / name)
    return next((file.read_bytes() for file in files if file.is_file()), b"<!doctype html>\n")


def installer(url: str) -> bytes:
    lines = ["#!/usr/bin/env sh", "export STRICT_VERIFY='true'"]
    lines += [f'CATTLE_AGENT_BINARY_BASE_URL="{url}/assets"', f"CATTLE_SERVER={url}"]
    if cacerts():
        lines.append(f'CATTLE_CA_CHECKSUM="{hashlib.sha256(cacerts().encode()).hexdigest()}"')
    return "\n".join([*lines, ""]).encode() + asset("install.sh") + b"\n"


def connection_info(url: str, cattle_id: str) -> bytes:
    cluster = f"    server: {url}\n"
    if cacerts():
        cluster += f"    certificate-authority-data: {base64.b64encode(cacerts().encode()).decode()}\n"
    name = f"custom-{hashlib.sha256(cattle_id.encode()).hexdigest()[:12]}-machine-plan"
    kubeconfig = f"apiVersion: v1\nkind: Config\nclusters:\n- name: agent\n  cluster:\n{cluster}"
    return json.dumps({"kubeConfig": kubeconfig, "namespace": "fleet-default", "secretName": name}).encode()


class Handler(BaseHTTPRequestHandler):
    url = ""
    token = ""

    def log_message(self, format: str, *args: object) -> None:
        with REQUESTS.open("a") as file:
            file.write(f"{self.command} {self.path} {self.client_address[0]}\n")

    def _reply(self, body: bytes, status: int = 200, signature: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if signature:
            self.send_header("X-Cattle-Hash", signature)
        self.end_headers()
        self.wfile.write(body)

    def _signature(self, body: bytes) -> str:
        hashed = base64.b64encode(hashlib.sha256(self.token.encode()).digest()).decode()
        nonce = self.headers.get("X-Cattle-Nonce", "")
        if not nonce or self.headers.get("Authorization") != f"Bearer {hashed}":
            return ""
        digest = hmac.digest(self.token.encode(), nonce.encode() + b"\0" + body + b"\0", "sha512")
        return base64.b64encode(digest).decode()

    def _connect(self) -> None:
        if self.headers.get("Authorization") != f"Bearer {self.token}":
            self._reply(b"machine not found by request\n", 500)
        elif self.path == "/v3/connect/register":
            try:
                Management().save_aggregation(json.loads(self.headers["X-Aggregation"]))
                self._reply(b"")
            except (Failure, OSError) as error:
                self._reply(str(error).encode(), 503)
        elif cattle_id := self.headers.get("X-Cattle-Id"):
            self._reply(connection_info(self.url, cattle_id))
        else:
            self._reply(b"", 401)

    def do_GET(self) -> None:
        fixed = {"/ping": b"pong", "/healthz": b"ok", "/version": b'{"major":"1"}'}
        if self.path in fixed:
            self._reply(fixed[self.path])
        elif self.path == "/cacerts":
            self._reply(cacerts().encode(), signature=self._signature(cacerts().encode()))
        elif self.path == "/v3/settings/cacerts":
            self._reply(json.dumps({"id": "cacerts", "default": "", "value": SETTING.read_text()}).encode())
        elif self.path == "/system-agent-install.sh":
            self._reply(installer(self.url))
        elif self.path.startswith("/assets/"):
            self._reply(asset(Path(self.path).name))
        elif self.path in ("/v3/connect/agent", "/v3/connect/register"):
            self._connect()
        else:
            self._reply(b"", 404)


def main() -> None:
    address = sys.argv[1]
    Handler.url, Handler.token = f"https://{address}", (HOME / "token").read_text().strip()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(HOME / "tls.crt", HOME / "tls.key")
    server = ThreadingHTTPServer(("", 443), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    log.background(Management.follow_release)
    server.serve_forever()
