"""The same twenty steps with rkefix and its peers, and `exec` with pdsh, against bare SSH. Arguments choose the tools."""

import shlex
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from delay import slow_ports
from measure import (
    ONE_KEY_EXCHANGE,
    RKEFIX,
    WORKLOAD,
    against,
    heading,
    lab,
    on_each,
    row,
    timed,
)

HOSTS, ANSIBLE_HOSTS = 32, 8
REPEATS = {"script": 21, "rkefix": 21, "pyinfra": 3, "ansible": 1, "pdsh": 21}
PROGRAMS = Path(sys.executable).parent
RESET = "sudo rm -rf /srv/bench /var/lib/rkefix"
PROOF = "sudo cat /srv/bench/conf.d/9.conf /srv/bench/env | grep -cE '^(worker.19.port = 8199|KEY3=on)$' | grep -x 2"


@dataclass
class Fleet:
    config: Path
    names: list[str]

    def bare(self) -> float:
        return on_each(self.config, self.names, "true")

    def rkefix(self, command: str, *arguments: str) -> float:
        inventory = self.config.with_suffix(".yaml")
        inventory.write_text(f"ssh: {{config: {self.config}}}\nhosts: [{','.join(self.names)}]")
        return timed([RKEFIX, command, "-i", str(inventory), *arguments]).seconds

    def pdsh(self, command: str) -> float:
        flags = ["-S", "-R", "ssh", "-f", str(len(self.names)), "-w", ",".join(self.names)]
        return timed(["pdsh", *flags, command], env={"PDSH_SSH_ARGS": f"-F {self.config} %h"}).seconds

    def converge(self, tool: str) -> float:
        hosts, forks = ",".join(self.names), str(len(self.names))
        if tool == "script":
            return on_each(self.config, self.names, f"sudo sh -c {shlex.quote((WORKLOAD / 'batched.sh').read_text())}")
        if tool == "rkefix":
            return self.rkefix("apply", "rkefix.yaml")
        if tool == "pyinfra":
            flags = ["-y", "--sudo", "--parallel", forks, "--data", f"ssh_config_file={self.config}"]
            return timed([str(PROGRAMS / "pyinfra"), *flags, hosts, "pyinfra_deploy.py"]).seconds
        env = {
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_PYTHON_INTERPRETER": "/opt/standin/bin/python3",
            "ANSIBLE_SSH_ARGS": f"-F {self.config} -o ControlMaster=auto -o ControlPersist=10s",
            # So that no run starts with the connections of the one before.
            "ANSIBLE_SSH_CONTROL_PATH_DIR": tempfile.mkdtemp(dir=self.config.parent),
        }
        command = [str(PROGRAMS / "ansible-playbook"), "-f", forks, "-i", f"{hosts},", "ansible.yaml"]
        return timed(command, env=env).seconds

    def first_run(self, tool: str) -> float:
        on_each(self.config, self.names, RESET)
        seconds = self.converge(tool)
        on_each(self.config, self.names, PROOF)
        return seconds


def configs(access: Path, scratch: Path) -> tuple[list[str], Path, Path]:
    """The hosts, and an ssh config each for the direct and the slow way to them."""
    known = sorted(line.split(" ", 1) for line in (access / "known_hosts").read_text().splitlines())
    names, addresses = zip(*(both.split(",") for both, _ in known), strict=True)
    ports = slow_ports(addresses)
    keys = [
        f"{address} {key}\n[127.0.0.1]:{port} {key}\n"
        for address, port, (_, key) in zip(addresses, ports, known, strict=True)
    ]
    (scratch / "known_hosts").write_text("".join(keys))
    common = f"{ONE_KEY_EXCHANGE}UserKnownHostsFile {scratch}/known_hosts\n"
    slow = "".join(
        f"Host {name}\n  HostName 127.0.0.1\n  Port {port}\n" for name, port in zip(names, ports, strict=True)
    )
    for name, ways in (("direct", ""), ("slow", slow)):
        (scratch / name).write_text(common + ways + (access / "ssh_config").read_text())
    return list(names), scratch / "direct", scratch / "slow"


def main(scratch: Path) -> None:
    names, direct, slow = configs(Path(lab("hosts", str(HOSTS))).parent, scratch)
    chosen = sys.argv[1:] or list(REPEATS)
    heading("Tool", "Hosts", "First run", "Converged", "Converged, 50 ms round trip")
    for tool in (tool for tool in chosen if tool != "pdsh"):
        hosts = names[:ANSIBLE_HOSTS] if tool == "ansible" else names
        near, far = Fleet(direct, hosts), Fleet(slow, hosts)
        runs = ((near, near.first_run), (near, near.converge), (far, far.converge))
        row(tool, str(len(hosts)), *(against(fleet.bare, partial(run, tool), REPEATS[tool]) for fleet, run in runs))
    fleet = Fleet(direct, names)
    commands = (
        ("rkefix", "rkefix exec -- true", partial(fleet.rkefix, "exec", "--", "true")),
        ("pdsh", "pdsh true", partial(fleet.pdsh, "true")),
        ("pdsh", "pdsh sudo true", partial(fleet.pdsh, "sudo true")),
    )
    heading("Command", f"{HOSTS} hosts")
    for tool, name, run in commands:
        if tool in chosen:
            row(f"`{name}`", against(fleet.bare, run, REPEATS[tool]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
