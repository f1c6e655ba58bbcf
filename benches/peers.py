"""The same twenty steps with rkefix, pyinfra and Ansible, against bare SSH. Arguments choose among the three."""

import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from delay import slow_ports
from measure import ONE_KEY_EXCHANGE, RKEFIX, heading, lab, row, timed

HOSTS, ANSIBLE_HOSTS = 32, 8
REPEATS = {"ssh": 5, "rkefix": 5, "pyinfra": 3, "ansible": 1}
PROGRAMS = Path(sys.executable).parent
RESET = "sudo rm -rf /srv/bench /var/lib/rkefix"
PROOF = "sudo cat /srv/bench/conf.d/9.conf /srv/bench/env | grep -cE '^(worker.19.port = 8199|KEY3=on)$' | grep -x 2"


@dataclass
class Fleet:
    config: Path
    names: list[str]

    def on_each(self, command: str) -> float:
        script = 'c=$1; shift; printf "%s\\n" "$@" | xargs -P 0 -I{} ssh -F "$0" {} "$c"'
        return timed(["sh", "-c", script, str(self.config), command, *self.names]).seconds

    def converge(self, tool: str) -> float:
        hosts, forks = ",".join(self.names), str(len(self.names))
        if tool == "rkefix":
            inventory = self.config.with_suffix(".yaml")
            inventory.write_text(f"ssh: {{config: {self.config}}}\nhosts: [{hosts}]")
            return timed([RKEFIX, "apply", "rkefix.yaml", "-i", str(inventory)]).seconds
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

    def median(self, tool: str, first: bool = False) -> float:
        times = []
        for _ in range(REPEATS[tool]):
            if first:
                self.on_each(RESET)
            times.append(self.on_each("true") if tool == "ssh" else self.converge(tool))
        return statistics.median(times)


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
    heading("Tool", "Hosts", "First run", "Converged", "Converged, 50 ms round trip")
    for tools, count in ((["rkefix", "pyinfra"], HOSTS), (["ansible"], ANSIBLE_HOSTS)):
        tools = [tool for tool in tools if tool in (sys.argv[1:] or tools)]
        if not tools:
            continue
        near, far = Fleet(direct, names[:count]), Fleet(slow, names[:count])
        bare, bare_far = near.median("ssh"), far.median("ssh")
        row("`ssh HOST true`", str(count), "", f"{bare:.2f} s", f"{bare_far:.2f} s")
        for tool in tools:
            first = near.median(tool, first=True)
            near.on_each(PROOF)
            times = ((first, bare), (near.median(tool), bare), (far.median(tool), bare_far))
            row(tool, str(count), *(f"{seconds:.2f} s ({seconds / base:.1f}×)" for seconds, base in times))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
