"""The `rke2 agent` command, and the agent part of a server."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from . import containerd, kubeconfig, kubelet, log, pki, process
from .balancer import Balancer
from .config import AGENT_KEYS, Config
from .https import Api, SupervisorClient
from .layout import write
from .registries import Registries

NOT_READY = "Waiting to retrieve agent configuration; server is not ready: {}"
KUBECONFIGS = {
    "kubelet": "client-kubelet",
    "kubeproxy": "client-kube-proxy",
    "rke2controller": "client-rke2-controller",
}


def enable_forwarding() -> None:
    for name in ("all", "default"):
        Path(f"/proc/sys/net/ipv4/conf/{name}/forwarding").write_text("1")


def fetch_credentials(config: Config, url: str, token: str) -> SupervisorClient:
    """Gets four new leaves, as every start does."""
    folder = config.layout.agent
    supervisor = SupervisorClient(url, token)
    write(folder / "client-ca.crt", supervisor.call("client-ca.crt"))
    write(folder / "server-ca.crt", supervisor.ca)
    headers = {"rke2-Node-Name": config.node_name, "rke2-Node-IP": config.node_ip}
    for name in ("serving-kubelet", *KUBECONFIGS.values()):
        key_file = folder / f"{name}.key"
        key = pki.load_key(key_file.read_bytes()) if key_file.exists() else pki.new_key()
        csr = x509.CertificateSigningRequestBuilder().subject_name(x509.Name([])).sign(key, hashes.SHA256())
        chain = supervisor.call(f"{name}.crt", csr.public_bytes(serialization.Encoding.DER), headers)
        write(key_file, pki.key_pem(key))
        write(folder / f"{name}.crt", chain)
    for name, pair in KUBECONFIGS.items():
        write(folder / f"{name}.kubeconfig", kubeconfig.render(folder / "server-ca.crt", folder / pair))
    return supervisor


def node_path(config: Config, api: Api) -> str:
    """The API path of this node's object. Fails until the kubelet has registered it."""
    path = f"/api/v1/nodes/{config.node_name}"
    if api.get(path) is None:
        raise log.Failure(f'nodes "{config.node_name}" not found')
    return path


def run(config: Config) -> NoReturn:
    config.skip_unknown(AGENT_KEYS)
    for name, value in (("token", config.token), ("server", config.server)):
        if not value:
            log.fatal(f"--{name} is required")
    log.info(f"Starting rke2 agent {config.release.version}")
    enable_forwarding()
    folder = config.layout.agent
    folder.mkdir(parents=True, exist_ok=True)
    supervisors = Balancer(folder / "etc/rke2-agent-load-balancer.json", config.server, 6444)
    api_url = f"https://{urlsplit(config.server).hostname}:6443"
    api_servers = Balancer(folder / "etc/rke2-api-server-agent-load-balancer.json", api_url, 6443)

    def enrol() -> SupervisorClient:
        try:
            client = fetch_credentials(config, "https://127.0.0.1:6444", config.token)
            config.values |= json.loads(client.call("config"))
            return client
        except log.Failure:
            supervisors.prefer_next()
            raise

    def find_node() -> str:
        try:
            return node_path(config, api)
        except log.Failure:
            api_servers.prefer_next()
            raise

    supervisor = log.retry(enrol, NOT_READY)
    api = Api(folder / "server-ca.crt", folder / "client-kubelet")
    containerd.start(config, log.retry(lambda: Registries(config), NOT_READY))
    kubelet.start(config)
    log.retry(find_node, "Waiting for the API server: {}")
    log.info("rke2 agent is up and running")
    process.notify_ready()
    while True:
        with suppress(log.Failure):
            hosts = json.loads(supervisor.call("apiservers"))
            supervisors.update(hosts)
            api_servers.update(hosts)
        time.sleep(3)
