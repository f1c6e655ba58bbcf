"""Log lines in the format of logrus, and the retry loop that most of them come from."""

import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import NoReturn, TypeVar

T = TypeVar("T")


class Failure(Exception):
    """An expected failure, whose text is fit for a log line."""


def _line(level: str, message: str) -> None:
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    sys.stderr.write(f'time="{stamp}" level={level} msg={json.dumps(message)}\n')
    sys.stderr.flush()


def info(message: str) -> None:
    _line("info", message)


def warning(message: str) -> None:
    _line("warning", message)


def fatal(message: str) -> NoReturn:
    """Ends the whole process, from any thread."""
    _line("fatal", message)
    os._exit(1)


def retry(attempt: Callable[[], T], template: str, every: float = 5) -> T:
    """Polls without a deadline, far more often than RKE2, but logs at RKE2's pace."""
    started = logged = time.monotonic()
    while True:
        try:
            return attempt()
        except (Failure, OSError) as error:
            if time.monotonic() - logged >= every:
                logged = time.monotonic()
                info(template.format(error))
        time.sleep(0.2 if time.monotonic() - started < 30 else 1)


def background(job: Callable[[], object]) -> None:
    """Runs a job in a thread whose crash is fatal, so that no part dies unnoticed."""

    def guarded() -> None:
        try:
            job()
        except Exception as error:
            traceback.print_exc()
            fatal(str(error))

    threading.Thread(target=guarded, daemon=True).start()
