"""The local etcd member: its client, its name and configuration, and how it joins."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from . import log, rpc
from .config import Config
from .layout import Layout, write


@dataclass(frozen=True)
class Member:
    id: int
    name: str
    peer_urls: list[str]
    client_urls: list[str]
    is_learner: bool

    @property
    def host(self) -> str:
        return urlsplit(self.peer_urls[0]).hostname or ""


class Client:
    """Holds one connection open, which like RKE2's outlives the certificates that made it."""

    def __init__(self, layout: Layout, host: str = "127.0.0.1") -> None:
        files = (layout.tls / "etcd" / name for name in ("server-ca.crt", "client.key", "client.crt"))
        self._channel = rpc.connect(f"{host}:2379", tuple(file.read_bytes() for file in files))

    def _call(self, method: str, fields: rpc.Fields) -> rpc.Message:
        return rpc.call(self._channel, f"/etcdserverpb.{method}", fields, 2)

    def check_quorum(self) -> None:
        self._call("KV/Range", {1: "health"})

    def members(self) -> list[Member]:
        # The etcd that RKE2 ships lists members only with quorum; 3.4 would answer without.
        self.check_quorum()
        found = self._call("Cluster/MemberList", {}).messages(2)
        return [Member(m.number(1), m.text(2), m.texts(3), m.texts(4), bool(m.number(5))) for m in found]

    def add_learner(self, peer_url: str) -> None:
        self._call("Cluster/MemberAdd", {1: peer_url, 2: True})

    def promote(self, member: Member) -> None:
        self._call("Cluster/MemberPromote", {1: member.id})

    def snapshot(self) -> Iterator[bytes]:
        return (part.blob(3) for part in rpc.stream(self._channel, "/etcdserverpb.Maintenance/Snapshot", 60))


class LocalMember:
    def __init__(self, config: Config) -> None:
        self._config = config
        folder = config.layout.etcd
        self.config_file = folder / "config"
        if not (folder / "name").exists():
            write(folder / "name", f"{config.node_name}-{secrets.token_hex(4)}")
        self.name = (folder / "name").read_text().strip()
        self.peer_url = f"https://{config.node_ip}:2380"
        self.client_url = f"https://{config.node_ip}:2379"
        self.client = Client(config.layout)

    def _join_client(self) -> Client:
        return Client(self._config.layout, urlsplit(self._config.server).hostname or "")

    def _join(self, cluster: Client) -> str:
        members = cluster.members()
        others = [member for member in members if self.peer_url not in member.peer_urls]
        if any(member.is_learner for member in others):
            raise log.Failure("etcdserver: too many learner members in cluster")
        if len(others) == len(members):
            cluster.add_learner(self.peer_url)
            log.info(f"Adding member {self.name}={self.peer_url} to etcd cluster")
            others = [member for member in cluster.members() if self.peer_url not in member.peer_urls]
        return ",".join([*(f"{m.name}={m.peer_urls[0]}" for m in others), f"{self.name}={self.peer_url}"])

    def _initial_cluster(self) -> tuple[str, str]:
        if self.config_file.exists():
            previous = yaml.safe_load(self.config_file.read_text())
            return previous["initial-cluster"], previous["initial-cluster-state"]
        if not self._config.server:
            return f"{self.name}={self.peer_url}", "new"
        cluster = self._join_client()
        return log.retry(lambda: self._join(cluster), "Waiting to join the etcd cluster: {}"), "existing"

    def configure(self) -> list[Path]:
        """Writes the configuration, joining the cluster if need be. Returns the files that etcd reads."""
        tls = self._config.layout.tls / "etcd"
        files = [self.config_file]

        def security(pair: str, ca: str) -> dict[str, object]:
            named = {"cert-file": f"{pair}.crt", "key-file": f"{pair}.key", "trusted-ca-file": f"{ca}.crt"}
            files.extend(tls / name for name in named.values())
            return {"client-cert-auth": True, **{key: str(tls / name) for key, name in named.items()}}

        members, state = self._initial_cluster()
        settings: dict[str, object] = {
            "name": self.name,
            "data-dir": str(self._config.layout.etcd),
            "initial-cluster": members,
            "initial-cluster-state": state,
            "initial-advertise-peer-urls": self.peer_url,
            "advertise-client-urls": self.client_url,
            "listen-client-urls": f"https://127.0.0.1:2379,{self.client_url}",
            "listen-peer-urls": f"https://127.0.0.1:2380,{self.peer_url}",
            "listen-metrics-urls": "http://127.0.0.1:2381",
            "client-transport-security": security("server-client", "server-ca"),
            "peer-transport-security": security("peer-server-client", "peer-ca"),
            "heartbeat-interval": 500,
            "election-timeout": 5000,
            "snapshot-count": 10000,
            "logger": "zap",
            "log-outputs": ["stderr"],
            # The default from etcd 3.5: a returning member does not depose the leader.
            "pre-vote": True,
            # The check would hold back each join for five seconds after the one before.
            "strict-reconfig-check": False,
        }
        settings |= {key: yaml.safe_load(value) for key, value in self._config.arguments("etcd", {}).items()}
        write(self.config_file, yaml.safe_dump(settings))
        return files

    def wait_for_quorum(self) -> None:
        cluster = self._join_client() if self._config.server else None

        def attempt() -> None:
            try:
                self.client.check_quorum()
            except log.Failure as error:
                # A learner refuses the read, and only a voting member can promote it.
                if cluster and "learner" in str(error):
                    with suppress(log.Failure):
                        for member in cluster.members():
                            if member.is_learner and self.peer_url in member.peer_urls:
                                cluster.promote(member)
                raise

        log.retry(attempt, "Failed to test etcd connection: 127.0.0.1:2379: {}")
        log.info("etcd data store connection OK")
