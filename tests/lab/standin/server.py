"""The `rke2 server` command: the order of start-up."""

import signal
from typing import NoReturn

from . import addons, agent, containerd, kubelet, log, process, server_files
from .config import SERVER_KEYS, Config
from .etcd import LocalMember
from .https import Api, SupervisorClient
from .registries import Registries
from .serving_cert import ServingCert
from .static_pods import CONTROL_PLANE, StaticPods
from .supervisor import PORT, Supervisor

ROLES = ("control-plane", "etcd", "master")


def _bootstrap(config: Config) -> None:
    if (config.layout.etcd / "config").exists():
        log.info("Managed etcd cluster bootstrap already complete and initialized")
    elif config.server:
        shared = log.retry(
            lambda: SupervisorClient(config.server, config.token).call("server-bootstrap"),
            "Waiting to retrieve bootstrap data; server is not ready: {}",
        )
        server_files.import_shared(config.layout, shared)


def _start_control_plane(config: Config, etcd: LocalMember) -> Api:
    layout = config.layout
    registries = log.retry(lambda: Registries(config), agent.NOT_READY)
    pods = StaticPods(config, containerd.start(config, registries))
    etcd_pod, components = pods.etcd(etcd.configure()), pods.components()
    unchanged = (
        {} if layout.force_restart.exists() else {pod.name: pod.uid for pod in (etcd_pod, *components)}
    )
    layout.force_restart.unlink(missing_ok=True)
    for name in CONTROL_PLANE:
        pods.remove(name, keep_uid=unchanged.get(name, ""))
    pods.write(etcd_pod)
    kubelet.start(config)
    pods.wait_for(etcd_pod)
    etcd.wait_for_quorum()

    pods.write(pods.api_server())
    api = Api(layout.tls / "server-ca.crt", layout.tls / "client-supervisor")
    log.retry(api.check_ready, "Waiting for API server to become available: {}")
    log.info("Kube API server is now running")
    for pod in components:
        pods.write(pod)
    return api


def run(config: Config) -> NoReturn:
    config.skip_unknown(SERVER_KEYS)
    log.info(f"Starting rke2 {config.release.version}")
    agent.enable_forwarding()
    config.layout.agent.mkdir(parents=True, exist_ok=True)
    _bootstrap(config)
    password = server_files.prepare(config)
    cert = ServingCert(config)
    signal.signal(signal.SIGUSR1, lambda *_: log.background(cert.reload))
    etcd = LocalMember(config)
    log.background(Supervisor(config, password, cert, etcd).serve_forever)
    log.retry(lambda: agent.fetch_credentials(config, f"https://127.0.0.1:{PORT}", password), agent.NOT_READY)

    api = _start_control_plane(config, etcd)
    log.retry(lambda: cert.merge(api), "Failed to save TLS secret for kube-system/rke2-serving: {}")
    log.background(lambda: cert.follow(api))
    log.info("rke2 is up and running")
    process.notify_ready()
    log.background(lambda: addons.follow(config.layout))

    roles = {"metadata": {"labels": {f"node-role.kubernetes.io/{role}": "true" for role in ROLES}}}
    log.retry(lambda: api.send("PATCH", agent.node_path(config, api), roles), "Unable to set role labels: {}")
    while True:
        signal.pause()
