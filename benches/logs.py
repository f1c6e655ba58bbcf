"""`doctor --log` beside ripgrep on a generated journal of 1 GB. An argument names another rkefix to run beside them."""

import os
import random
import statistics
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from typing import IO

from measure import RKEFIX, heading, row, timed

SIZE = 10**9
ROUNDS = 5
RIPGREP = ["rg", "-c", "level=(error|fatal)"]
ROUTINE = [
    'time="{iso}" level=info msg="Cluster-Http-Server http: TLS handshake error from 192.0.2.{small}:{big}: EOF"',
    'I{klog} 812 scope.go:117] "RemoveContainer" containerID="{id}"',
    'I{klog} 812 replica_set.go:676] "Finished syncing" kind="ReplicaSet" key="shop/api-{big}" duration="{small}ms"',
    '{{"level":"info","ts":"{iso}","caller":"mvcc/index.go:214","msg":"compact tree index","revision":{big}}}',
    'time="{iso}" level=info msg="Reconciling ETCDSnapshotFile resources"',
]
ERRORS = [
    (
        'E{klog} 812 pod_workers.go:1298] "Error syncing pod, skipping" err="failed to \\"StartContainer\\" for '
        '\\"web\\" with CrashLoopBackOff: \\"back-off 5m0s restarting failed container=web\\"" pod="shop/web-{small}"'
    ),
    'E{klog} 812 log.go:32] "ContainerStatus from runtime service failed" err="code = NotFound" containerID="{id}"',
    'time="{iso}" level=error msg="Failed to reach the almanac: dial tcp 192.0.2.{small}:443: i/o timeout"',
]


def write_journal(file: IO[str]) -> int:
    """One line in ten is an error. Returns the number of lines."""
    chance, time, lines = random.Random(1), datetime(2026, 1, 1, tzinfo=UTC), 0
    while file.tell() < SIZE:
        time += timedelta(seconds=1)
        stamps = {"iso": f"{time:%Y-%m-%dT%H:%M:%SZ}", "klog": f"{time:%m%d %H:%M:%S.%f}"}
        prefix = f"{time:%b %d %H:%M:%S} cp-1 k3s[812]: "
        for form in [*chance.choices(ROUTINE, k=45), *chance.choices(ERRORS, k=5)]:
            numbers = {"small": chance.randrange(250), "big": chance.randrange(60000), "id": chance.randbytes(32).hex()}
            file.write(f"{prefix}{form.format(**stamps, **numbers)}\n")
            lines += 1
    file.flush()
    return lines


def main() -> None:
    with tempfile.NamedTemporaryFile("w") as journal:
        lines = write_journal(journal)
        # Writing it out later would take time from the runs.
        os.fsync(journal)
        programs = [RKEFIX, *sys.argv[1:]]
        commands = [(RIPGREP, 0), *(([program, "doctor", "--log"], 3) for program in programs)]
        # The programs take turns, so that a change in the machine's speed hits them all.
        rounds = [[timed([*command, journal.name], (status,)) for command, status in commands] for _ in range(ROUNDS)]
    results = list(zip(*rounds, strict=True))
    medians = [statistics.median(run.seconds for run in runs) for runs in results]
    heading(f"On {lines / 1e6:.1f} million lines", f"Median of {ROUNDS}", "Multiple", "Peak memory")
    for name, runs, seconds in zip(["ripgrep", *programs], results, medians, strict=True):
        row(name, f"{seconds:.2f} s", f"{seconds / medians[0]:.1f}×", f"{max(run.megabytes for run in runs):.0f} MB")


if __name__ == "__main__":
    main()
