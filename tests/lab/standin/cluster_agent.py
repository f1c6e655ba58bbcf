"""The container of cattle-cluster-agent: its start-up script, then the agent's own checks and tunnels."""

import hashlib
import json
import os
import signal
import sys
import time
from pathlib import Path
from typing import NoReturn

from . import log
from .https import request, trusting
from .log import Failure

SERVER_CA = Path("/etc/kubernetes/ssl/certs/serverca")


def _exit(line: str) -> NoReturn:
    print(line, flush=True)
    sys.exit(1)


def _install_ca(server: str, checksum: str) -> None:
    url = f"{server}/v3/settings/cacerts"
    setting = json.loads(request(trusting(None), url))["value"]
    if not setting:
        lacking = f"there is no CA certificate configured at {url}"
        _exit(f"ERROR: The environment variable CATTLE_CA_CHECKSUM is set but {lacking}")
    # The script reads the value with `jq -r`, which adds a newline.
    actual = hashlib.sha256(f"{setting}\n".encode()).hexdigest()
    if actual != checksum:
        _exit(f"ERROR: Configured cacerts checksum ({actual}) does not match given --ca-checksum ({checksum})")
    try:
        SERVER_CA.parent.mkdir(parents=True, exist_ok=True)
        SERVER_CA.write_text(f"{setting}\n")
    except OSError as error:
        _exit(f"mv: inter-device move failed: unable to remove target '{SERVER_CA}': {error.strerror}")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    server, checksum = os.environ["CATTLE_SERVER"], os.environ.get("CATTLE_CA_CHECKSUM", "")
    print("INFO: Using resolv.conf:", *Path("/etc/resolv.conf").read_text().split(), flush=True)
    try:
        request(trusting(None), f"{server}/ping")
    except Failure as error:
        _exit(f"ERROR: {server}/ping is not accessible ({error})")
    print(f"INFO: {server}/ping is accessible", flush=True)
    if checksum:
        _install_ca(server, checksum)
    if not SERVER_CA.is_file():
        log.warning(f"unable to read CA file from {SERVER_CA}: open {SERVER_CA}: no such file or directory")
        log.fatal("Strict CA verification is enabled but encountered error finding root CA")
    context = trusting(SERVER_CA.read_text())
    try:
        request(context, f"{server}/ping")
    except Failure as error:
        log.fatal(f"Could not securely connect to {server}: {error}")

    token = Path("/cattle-credentials/token").read_text()
    aggregation = {"CATTLE_SERVER": server, "CATTLE_TOKEN": token, "CATTLE_CA_CHECKSUM": checksum}
    aggregation |= {"url": f"{server}/v3/connect", "token": f"stv-cluster-{token}", "ca.crt": SERVER_CA.read_text()}
    headers = {"Authorization": f"Bearer {token}", "X-Aggregation": json.dumps(aggregation)}
    tunnel = f"{server.replace('https', 'wss', 1)}/v3/connect/register"
    while True:
        log.info(f"Connecting to {tunnel} with token starting with {token[: len(token) // 2]}")
        try:
            request(context, f"{server}/v3/connect/register", headers=headers)
            break
        except Failure as error:
            log.warning(f"Failed to connect to proxy: {error}")
            time.sleep(2)
    log.info("Connected to proxy")
    log.info("Starting steve aggregation client")
    while True:
        signal.pause()
