"""The `rancher-system-agent` command: applies the files of the node's plan at each start."""

import base64
import hashlib
import json
import signal
import time
from pathlib import Path

from . import log
from .layout import STANDIN, write

APPLIED = Path("/var/lib/rancher/agent/applied")
PLANS_KEPT = 64


def fetch_plan() -> bytes:
    """The lab leaves in a file what Rancher would deliver in a secret."""
    return (STANDIN / "plan.json").read_bytes()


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
    plan = log.retry(fetch_plan, "Waiting for a plan: {}")
    log.info("Detected first start, force-applying one-time instruction set")
    apply(plan)
    while True:
        signal.pause()
