"""The addon controller: applies the files under `server/manifests` at start, and again when they change."""

import contextlib
import subprocess
import time
from pathlib import Path
from typing import NoReturn

from . import log
from .layout import ADMIN_KUBECONFIG, Layout


def _apply(layout: Layout, content: bytes) -> bool:
    flags = [f"--kubeconfig={ADMIN_KUBECONFIG}", "--request-timeout=10s", "--cache-dir=/dev/null"]
    command = [f"{layout.bin}/kubectl", *flags]
    result = subprocess.run([*command, "apply", "--validate=false", "-f", "-"], input=content, capture_output=True)
    if result.returncode:
        log.warning(f"Failed to process config: {result.stderr.decode().strip()}")
    return not result.returncode


def follow(layout: Layout) -> NoReturn:
    log.info("Starting k3s.cattle.io/v1, Kind=Addon controller")
    applied: dict[Path, bytes] = {}
    while True:
        for file in sorted((layout.server / "manifests").rglob("*")):
            with contextlib.suppress(OSError):
                content = file.read_bytes()
                loads = file.suffix in (".yaml", ".yml", ".json")
                if loads and applied.get(file) != content and _apply(layout, content):
                    applied[file] = content
        time.sleep(2)
