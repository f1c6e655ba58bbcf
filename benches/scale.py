"""The commands on 100 and 1,000 hosts, and `check` on 10,000. Arguments choose among them; `change` is the last table."""

import re
import resource
import shutil
import sys
import tempfile
from pathlib import Path

from measure import RKEFIX, WORKLOAD, heading, lab, row, timed, worker_config

SERVERS = ["server-1", "server-2", "server-3"]
DIRECT, BASTION = ("direct", "~"), ("bastion", "new-1")
# To `doctor`, the many names of one node are nodes that share a name, which is an error.
COMMANDS = {
    "apply": (["apply", "rkefix.yaml", "--dry-run"], 0),
    "exec": (["exec", "--", "true"], 0),
    "status": (["status"], 0),
    "certs": (["certs"], 0),
    "doctor": (["doctor"], 3),
}


def check(scratch: Path) -> None:
    hosts = range(10_000)
    inventories = {
        "a range": "hosts: ['node-[0:9999]']",
        "each with its address and a variable": "".join(f"n{n} ansible_host=n{n}.invalid rack={n}\n" for n in hosts),
        "each with its own value in ten templates": "".join(f"node-{n} site=s{n}\n" for n in hosts),
    }
    heading("`check` on 10,000 hosts", "Time", "Memory")
    for name, text in inventories.items():
        (scratch / "many").write_text(text)
        run = timed([RKEFIX, "check", "rkefix.yaml", "-i", str(scratch / "many")])
        row(name, f"{run.seconds:.2f} s", f"{run.megabytes:.0f} MB")


def fleet(scratch: Path, commands: list[str]) -> None:
    access = Path(lab("up")).parent
    lab("break", "new-node")
    addresses = lab("addresses", "agent-1", "997").split()
    names = [f"worker-{number:03}" for number in range(1, len(addresses) + 1)]
    worker_config(access, scratch)

    def inventory(count: int, jump: str) -> list[str]:
        hosts = [f"  {name}:\n" for name in SERVERS]
        hosts += [f"  {name}: {{address: {address}}}\n" for name, address in zip(names, addresses, strict=True)]
        (scratch / "hosts.yaml").write_text(
            f"ssh: {{config: ssh_config, jump: {jump}}}\nhosts:\n{''.join(hosts[:count])}"
        )
        return ["-i", str(scratch / "hosts.yaml")]

    timed([RKEFIX, "apply", "rkefix.yaml", *inventory(len(SERVERS) + 1, "~")])
    # The hard limit too, so that rkefix cannot raise it.
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    heading("Command", "Way", "100 hosts", "1,000 hosts", "Growth", "Memory", "Lines of output")
    for name in commands:
        arguments, status = COMMANDS[name]
        # A bastion adds the same to every command, so one of them shows it.
        for way, jump in (DIRECT, BASTION) if name == "apply" else (DIRECT,):
            small, large = (timed([RKEFIX, name, *inventory(count, jump), *arguments[1:]], [status]) for count in (100, 1000))
            if "unreachable" in large.output or "not checked" in large.output:
                sys.exit(large.output)
            times = [f"{small.seconds:.1f} s", f"{large.seconds:.1f} s", f"{large.seconds / small.seconds:.1f}×"]
            row(name, way, *times, f"{large.megabytes:.0f} MB", str(large.output.count("\n")))


def change(scratch: Path) -> None:
    """Each name of the worker has its own files and its own journal, as a host of its own would."""
    worker_config(Path(lab("up", "--servers", "1")).parent, scratch)
    addresses = lab("addresses", "agent-1", "1000").split()
    hosts = "".join(f"  {address}: {{state_dir: /srv/state/{address}}}\n" for address in addresses)
    (scratch / "hosts.yaml").write_text(f"ssh: {{config: ssh_config}}\nhosts:\n{hosts}")
    shutil.copy(WORKLOAD / "app.conf.j2", scratch)
    steps = (WORKLOAD / "rkefix.yaml").read_text()
    (scratch / "own.yaml").write_text(re.sub(r'"?/srv/bench([^",\]]*)"?', r'"/srv/{{ host.name }}\1"', steps))
    commands = {
        "apply": [str(scratch / "own.yaml"), "--yes", "--fail-on-change"],
        "history": ["last"],
        "undo": ["last", "--yes", "--fail-on-change"],
        "collect": ["--to", str(scratch / "evidence.tar.gz")],
    }
    heading("Command", "1,000 hosts", "Memory")
    for name, arguments in commands.items():
        status = 3 if "--fail-on-change" in arguments else 0
        run = timed([RKEFIX, name, "-i", str(scratch / "hosts.yaml"), *arguments], [status])
        row(name, f"{run.seconds:.1f} s", f"{run.megabytes:.0f} MB")


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["check", *COMMANDS, "change"]
    with tempfile.TemporaryDirectory() as folder:
        if "check" in chosen:
            check(Path(folder))
        if remote := [name for name in chosen if name in COMMANDS]:
            fleet(Path(folder), remote)
        if "change" in chosen:
            change(Path(folder))
