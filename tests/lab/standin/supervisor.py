"""The supervisor: the HTTPS service on port 9345 through which nodes join."""

import hmac
import json
import socket
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from cryptography import x509

from . import log, pki, server_files
from .config import CLUSTER_KEYS, Config
from .etcd import LocalMember, Member
from .https import basic_auth
from .serving_cert import ServingCert

PORT = 9345


def _describe(member: Member) -> dict[str, object]:
    fields = {
        "ID": member.id,
        "name": member.name,
        "peerURLs": member.peer_urls,
        "clientURLs": member.client_urls,
        "isLearner": member.is_learner,
    }
    return {key: value for key, value in fields.items() if value}


class Supervisor(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, config: Config, password: str, cert: ServingCert, etcd: LocalMember) -> None:
        self.config, self.password, self.cert, self.etcd = config, password, cert, etcd
        super().__init__(("", PORT), Handler)

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # The base class adds a reverse lookup.

    def finish_request(self, request: Any, client_address: Any) -> None:
        request.settimeout(30)
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError), self.cert.context.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)

    def db_info(self) -> bytes:
        try:
            members = self.etcd.client.members()
        except log.Failure as error:
            log.warning(f"Failed to get etcd MemberList: {error}")
            members = [Member(0, self.etcd.name, [self.etcd.peer_url], [self.etcd.client_url], False)]
        return json.dumps(
            {"members": [_describe(member) for member in members]}, separators=(",", ":")
        ).encode()

    def sign(self, name: str, csr: bytes, node: str, address: str) -> bytes:
        issuer, identity = {
            "serving-kubelet.crt": (
                "server-ca",
                pki.Identity(node, "", pki.SERVER, (node, "localhost", "127.0.0.1", address)),
            ),
            "client-kubelet.crt": ("client-ca", pki.Identity(f"system:node:{node}", "system:nodes")),
            "client-kube-proxy.crt": ("client-ca", pki.Identity("system:kube-proxy")),
            "client-rke2-controller.crt": ("client-ca", pki.Identity("system:rke2-controller")),
        }[name]
        authority = pki.Authority.load(self.config.layout.tls, issuer)
        return authority.issue(identity, x509.load_der_x509_csr(csr).public_key())


class Handler(BaseHTTPRequestHandler):
    server: Supervisor

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _is_allowed(self, path: str) -> bool:
        if path in ("/ping", "/cacerts") or (path == "/db/info" and self.client_address[0] == "127.0.0.1"):
            return True
        offered = self.headers.get("Authorization", "")
        return hmac.compare_digest(offered.encode(), basic_auth(self.server.password).encode())

    def _content(self, path: str) -> bytes:
        layout = self.server.config.layout
        match path.removeprefix("/v1-rke2/"):
            case "/ping":
                return b"pong"
            case "/cacerts" | "server-ca.crt":
                return (layout.tls / "server-ca.crt").read_bytes()
            case "/db/info":
                return self.server.db_info()
            case "client-ca.crt":
                return (layout.tls / "client-ca.crt").read_bytes()
            case "server-bootstrap":
                return server_files.export_shared(layout)
            case "config":
                return json.dumps({key: self.server.config.items(key) for key in CLUSTER_KEYS}).encode()
            case "apiservers":
                members = self.server.etcd.client.members()
                return json.dumps(sorted(m.host for m in members if not m.is_learner)).encode()
            case name:
                csr = self.rfile.read(int(self.headers.get("Content-Length", "0")))
                node, address = self.headers.get("rke2-Node-Name", ""), self.headers.get("rke2-Node-IP", "")
                return self.server.sign(name, csr, node, address)

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        try:
            status, body = (200, self._content(path)) if self._is_allowed(path) else (401, b"not authorized")
        except KeyError:
            status, body = 404, b"404 page not found"
        except ValueError as error:
            status, body = 400, str(error).encode()
        except log.Failure as error:
            status, body = 503, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if body[:1] in b"[{" else "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET
