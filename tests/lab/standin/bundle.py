"""Unpacks the programs that come with the distribution into the data directory."""

import hashlib
from contextlib import suppress
from pathlib import Path

from .distribution import IS_K3S
from .layout import KUBERNETES_BIN, STANDIN, Layout, Release


def unpack(layout: Layout) -> None:
    version = Release.installed().version
    programs = [*(STANDIN / "runtime").iterdir(), KUBERNETES_BIN / "kubectl"]
    if IS_K3S:
        folder = layout.data / "data" / hashlib.sha256(version.encode()).hexdigest() / "bin"
        links = {layout.bin.parent: folder.parent}
        programs.append(Path("/usr/local/bin/k3s"))
    else:
        tag = version.replace("+", "-")
        digest = hashlib.sha256(f"index.docker.io/rancher/rke2-runtime:{tag}".encode()).hexdigest()
        folder = layout.data / "data" / f"{tag}-{digest[:12]}" / "bin"
        links = {layout.bin: folder}
        programs.append(KUBERNETES_BIN / "kubelet")
    folder.mkdir(parents=True, exist_ok=True)
    for link, target in (links | {folder / program.name: program for program in programs}).items():
        with suppress(FileExistsError):
            link.symlink_to(target)
