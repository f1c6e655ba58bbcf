"""config.yaml and its drop-ins, merged as RKE2 merges them."""

import os
import socket
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from . import log
from .layout import DEFAULT_DATA_DIR, ETC, Layout, Release

AGENT_KEYS = frozenset(
    """cloud-provider-name data-dir debug disable-default-registry-endpoint kube-proxy-arg
    kubelet-arg node-external-ip node-ip node-label node-name node-taint private-registry profile
    protect-kernel-defaults resolv-conf selinux server token token-file
    kube-controller-manager-extra-mount kube-scheduler-extra-mount""".split()
)
SERVER_KEYS = AGENT_KEYS | frozenset(
    """advertise-address agent-token cluster-cidr cluster-dns cluster-domain cni disable etcd-arg
    etcd-snapshot-dir etcd-snapshot-retention etcd-snapshot-schedule-cron kube-apiserver-arg
    kube-controller-manager-arg kube-scheduler-arg service-cidr system-default-registry tls-san
    write-kubeconfig-mode""".split()
)
# What an agent takes from the server that it joins.
CLUSTER_KEYS = ("cluster-dns", "cluster-domain", "system-default-registry")


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def merge(main: Path) -> dict[str, Any]:
    files = [main] if main.is_file() else []
    folder = Path(f"{main}.d")
    if folder.is_dir():
        drop_ins = (p for p in folder.iterdir() if p.name.lower().endswith((".yaml", ".yml")))
        files += sorted((p for p in drop_ins if p.is_file()), key=os.fsencode)
    merged: dict[str, Any] = {}
    for file in files:
        try:
            document = yaml.safe_load(file.read_bytes()) or {}
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise log.Failure(f"yaml: line {line}: {error.problem}") from error
        except yaml.YAMLError as error:
            raise log.Failure(f"yaml: {error}") from error
        if not isinstance(document, dict):
            raise log.Failure("yaml: unmarshal errors: cannot unmarshal into yaml.MapSlice")
        for key, value in document.items():
            name = str(key).removesuffix("+")
            merged[name] = value if name == key else _as_list(merged.get(name)) + _as_list(value)
    return merged


class Config:
    def __init__(self, path: str | None, flags: dict[str, str | None]) -> None:
        main = Path(path or os.environ.get("RKE2_CONFIG_FILE") or ETC / "config.yaml")
        self.values = merge(main) | {key: value for key, value in flags.items() if value}
        self.layout = Layout(self.text("data-dir", DEFAULT_DATA_DIR))
        self.release = Release.installed()
        self.node_name = self.text("node-name", socket.gethostname()).lower()
        self.server = self.text("server")

    def skip_unknown(self, known: frozenset[str]) -> None:
        for key in sorted(self.values.keys() - known):
            log.warning(f"Unknown flag --{key} found in config.yaml, skipping")
            del self.values[key]

    def items(self, key: str) -> list[str]:
        return [str(item) for item in _as_list(self.values.get(key))]

    def text(self, key: str, default: str = "") -> str:
        return (self.items(key) or [default])[-1]

    def arguments(self, component: str, defaults: dict[str, object]) -> dict[str, str]:
        """A component's flags, with those of `<component>-arg` winning."""
        flags = {name: str(value) for name, value in defaults.items()}
        for item in self.items(f"{component}-arg"):
            name, separator, value = item.lstrip("-").partition("=")
            flags[name] = value if separator else "true"
        return flags

    def image(self, name: str) -> str:
        return f"{self.text('system-default-registry', 'docker.io')}/rancher/{name}:lab"

    @cached_property
    def token(self) -> str:
        file = self.text("token-file")
        return Path(file).read_text().strip() if file else self.text("token")

    @cached_property
    def node_ip(self) -> str:
        # Lab nodes have no default route to take an address from.
        return self.text("node-ip") or socket.gethostbyname(socket.gethostname())


def command_line(flags: dict[str, str]) -> list[str]:
    return [f"--{name}={value}" for name, value in sorted(flags.items())]
