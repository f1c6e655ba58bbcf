"""`status` and `doctor` on 100 healthy workers, against bare SSH."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import RKEFIX, against, heading, lab, on_each, row, timed, worker_config

WORKERS, REPEATS = 100, 9


def read(command: str, inventory: Path) -> float:
    run = timed([RKEFIX, command, "-i", str(inventory), "-o", "json"], (0, 3))
    report = json.loads(run.output)
    # To `doctor`, the many names of one node are nodes that share a name and an id.
    findings = {finding["id"] for finding in report.get("findings", [])} - {"duplicate-node-name", "duplicate-cattle-id"}
    if findings or command == "status" and sum(host["healthy"] for host in report["hosts"]) != WORKERS:
        sys.exit(f"the workers are not healthy:\n{run.output[:3000]}")
    return run.seconds


def main(scratch: Path) -> None:
    config = worker_config(Path(lab("up", "--servers", "1")).parent, scratch)
    addresses = lab("addresses", "agent-1", str(WORKERS)).split()
    inventory = scratch / "hosts.yaml"
    inventory.write_text(f"ssh: {{config: ssh_config}}\nhosts: [{', '.join(addresses)}]")
    heading("Command", f"{WORKERS} healthy workers")
    bare = partial(on_each, config, addresses, "true")
    for command in ("status", "doctor"):
        row(f"`rkefix {command}`", against(bare, partial(read, command, inventory), REPEATS))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
