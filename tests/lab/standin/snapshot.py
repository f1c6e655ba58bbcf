"""The `rke2 etcd-snapshot save` command."""

import time
from pathlib import Path

from . import etcd, log
from .config import Config
from .https import SupervisorClient
from .layout import write
from .supervisor import PORT


def save(config: Config, name: str) -> None:
    layout = config.layout
    # RKE2 has the running server take the snapshot, so its supervisor must answer and verify.
    token = (layout.server / "token").read_text().strip()
    SupervisorClient(f"https://127.0.0.1:{PORT}", token)
    client = etcd.Client(layout)
    client.check_quorum()
    folder = Path(config.text("etcd-snapshot-dir") or layout.server / "db/snapshots")
    file = folder / f"{name}-{config.node_name}-{int(time.time())}"
    write(file, b"".join(client.snapshot()))
    log.info(f"Snapshot {file.name} saved.")
