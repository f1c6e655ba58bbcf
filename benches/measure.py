"""What the benchmarks share: the lab, and timing a command."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

WORKLOAD = Path(__file__).resolve().parent / "workload"
CHECKOUT = WORKLOAD.parents[1]
RKEFIX = str(CHECKOUT / "target/release/rkefix")
# Paramiko, which pyinfra uses, has none of OpenSSH's slower post-quantum exchanges.
ONE_KEY_EXCHANGE = "KexAlgorithms curve25519-sha256@libssh.org\n"


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: str


def lab(*arguments: str) -> str:
    command = [str(CHECKOUT / "tests/lab/lab"), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def timed(command: Sequence[str], statuses: Sequence[int] = (0,), env: Mapping[str, str] | None = None) -> Run:
    """The memory is the peak of the largest process, which for rkefix is rkefix itself."""
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.monotonic()
        child = subprocess.Popen(
            command,
            cwd=WORKLOAD,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - started
        stdout.seek(0)
        stderr.seek(0)
        if os.waitstatus_to_exitcode(status) not in statuses:
            sys.exit(f"{command[:4]} failed:\n{stdout.read()[-3000:]}{stderr.read()[-3000:]}")
        return Run(seconds, usage.ru_maxrss * 1024 / 1e6, stdout.read())


def on_each(config: Path, hosts: Sequence[str], command: str) -> float:
    """The time of plain ssh to all hosts at once."""
    script = 'c=$1; shift; printf "%s\\n" "$@" | xargs -P 0 -I{} ssh -F "$0" {} "$c"'
    return timed(["sh", "-c", script, str(config), command, *hosts]).seconds


def against(baseline: Callable[[], float], work: Callable[[], float], repeats: int) -> str:
    """The two take turns, so that a change in the machine's speed hits both. Each counts with its median."""
    pairs = [(baseline(), work()) for _ in range(repeats)]
    bare, seconds = (statistics.median(times) for times in zip(*pairs, strict=True))
    return f"{seconds:.2f} s ({seconds / bare:.2f}×)"


def worker_config(access: Path, scratch: Path) -> Path:
    """An ssh config under which the addresses of `lab addresses agent-1` are trusted."""
    config = f"{ONE_KEY_EXCHANGE}Host 198.19.*\n  HostKeyAlias agent-1\n{(access / 'ssh_config').read_text()}"
    (scratch / "ssh_config").write_text(config)
    return scratch / "ssh_config"


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
