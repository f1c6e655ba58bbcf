"""The `rancher-system-agent` command: connects to Rancher, and applies the files of the node's plan at each start."""

import base64
import hashlib
import json
import os
import signal
import ssl
import time
from pathlib import Path

import yaml

from . import log
from .https import request, trusting
from .layout import STANDIN, write
from .log import Failure

APPLIED = Path("/var/lib/rancher/agent/applied")
PLANS_KEPT = 64
CONNECTION = APPLIED.parent / "rancher2_connection_info.json"
PLAN = STANDIN / "plan.json"


def connect(cluster: dict[str, str]) -> None:
    """Without strict mode it still verifies; it only allows the host's own authorities too."""
    strict = os.environ.get("CATTLE_AGENT_STRICT_VERIFY", "true") == "true"
    ca = base64.b64decode(cluster.get("certificate-authority-data", "")).decode()
    if strict and not ca:
        log.fatal("CA Data in provided kubeconfig was empty while strict verify was enabled")
    context = trusting(ca) if ca else ssl.create_default_context()
    if ca and not strict:
        context.load_default_certs()
    try:
        request(context, f"{cluster['server']}/version")
    except Failure as error:
        if "x509" in str(error):
            log.fatal(f"error while connecting to Kubernetes cluster: {error}")
        raise


def fetch_plan(server: str) -> bytes:
    """The lab leaves in a file what Rancher would deliver in a secret, less the checksum that Rancher has now."""
    cacerts = request(trusting(None), f"{server}/cacerts")
    checksum = hashlib.sha256(cacerts).hexdigest() if cacerts else ""
    plan = json.loads(PLAN.read_bytes())
    for file in plan["files"]:
        content = base64.b64decode(file["content"]).replace(b"@CHECKSUM@", checksum.encode())
        file["content"] = base64.b64encode(content).decode()
    return json.dumps(plan).encode()


def _record(delivered: bytes) -> None:
    record = {"Plan": json.loads(delivered), "Checksum": hashlib.sha256(delivered).hexdigest()}
    content = json.dumps(record, separators=(",", ":"))
    earlier = sorted(APPLIED.glob("*-applied.plan"))
    if earlier and earlier[-1].read_text() == content:
        return
    write(APPLIED / time.strftime("%Y%m%d-%H%M%S-applied.plan"), content)
    for file in earlier[: 1 - PLANS_KEPT]:
        file.unlink()


def apply(delivered: bytes) -> None:
    _record(delivered)
    for file in json.loads(delivered).get("files", []):
        mode = int(file.get("permissions", "0600"), 8)
        write(Path(file["path"]), base64.b64decode(file.get("content", "")), mode)


def main() -> None:
    log.info("Rancher System Agent is starting")
    info = json.loads(CONNECTION.read_text())
    cluster = yaml.safe_load(info["kubeConfig"])["clusters"][0]["cluster"]
    log.retry(lambda: connect(cluster), "Waiting for Rancher: {}")
    if PLAN.exists():
        plan = log.retry(lambda: fetch_plan(cluster["server"]), "Waiting for a plan: {}")
        log.info("Detected first start, force-applying one-time instruction set")
        apply(plan)
    log.info(f"[K8s] updated plan secret {info['namespace']}/{info['secretName']} with feedback")
    while True:
        signal.pause()
