"""Where the time of `cert-rotate` goes, on three servers and a worker whose certificates are all renewed."""

import json
import sys
from collections import Counter
from datetime import datetime
from itertools import pairwise

from measure import RKEFIX, heading, lab, row, timed

START_UP, SETTLE, OWN = "Start-up, until every check passes", "Staying healthy (`settle`)", "rkefix's own work"


def phase_after(event: dict[str, str], phase: str) -> str:
    """With certificates that are still valid, one node restarts at a time."""
    text = event.get("text", "")
    if event["event"] == "notice":
        return OWN if text.startswith("back after") else START_UP
    return SETTLE if "stay" in text and "healthy" in text else phase


def split(program: str, inventory: str) -> Counter[str]:
    run = timed([program, "apply", "cert-rotate", "-i", inventory, "-e", "renew_all=true", "--yes", "-o", "jsonl"])
    milliseconds: Counter[str] = Counter()
    phase = OWN
    for event, following in pairwise(json.loads(line) for line in run.output.splitlines()):
        phase = phase_after(event, phase)
        took = datetime.fromisoformat(following["time"]) - datetime.fromisoformat(event["time"])
        milliseconds[phase] += round(took.total_seconds() * 1000)
    return milliseconds


def main() -> None:
    """An argument names another rkefix to run beside this one."""
    inventory = lab("up")
    heading("Program", START_UP, SETTLE, OWN)
    for program in [RKEFIX, *sys.argv[1:]]:
        milliseconds = split(program, inventory)
        row(program, *(f"{milliseconds[phase] / 1000:.1f} s" for phase in (START_UP, SETTLE, OWN)))


if __name__ == "__main__":
    main()
