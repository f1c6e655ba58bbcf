"""A client for containerd's Container Runtime Interface."""

from dataclasses import dataclass

from . import rpc
from .layout import CRI_SOCKET

CONTAINER_STATES = ("Created", "Running", "Exited", "Unknown")


@dataclass(frozen=True)
class Sandbox:
    id: str
    name: str
    uid: str
    namespace: str
    attempt: int
    ready: bool
    created_ns: int
    labels: dict[str, str]


@dataclass(frozen=True)
class Container:
    id: str
    sandbox_id: str
    name: str
    attempt: int
    image: str
    state: str
    created_ns: int
    labels: dict[str, str]


class Runtime:
    def __init__(self, endpoint: str = f"unix://{CRI_SOCKET}") -> None:
        self._channel = rpc.connect(endpoint)

    def _call(self, method: str, fields: rpc.Fields, service: str = "RuntimeService") -> rpc.Message:
        return rpc.call(self._channel, f"/runtime.v1.{service}/{method}", fields, 120)

    def check(self) -> None:
        self._call("Version", {})

    def has_image(self, name: str) -> bool:
        return bool(self._call("ImageStatus", {1: {1: name}}, "ImageService").blob(1))

    def sandboxes(self) -> list[Sandbox]:
        return [
            Sandbox(
                id=item.text(1),
                name=item.message(2).text(1),
                uid=item.message(2).text(2),
                namespace=item.message(2).text(3),
                attempt=item.message(2).number(4),
                ready=item.number(3) == 0,
                created_ns=item.number(4),
                labels=item.mapping(5),
            )
            for item in self._call("ListPodSandbox", {}).messages(1)
        ]

    def containers(self) -> list[Container]:
        return [
            Container(
                id=item.text(1),
                sandbox_id=item.text(2),
                name=item.message(3).text(1),
                attempt=item.message(3).number(2),
                image=item.text(5),
                state=CONTAINER_STATES[item.number(6)],
                created_ns=item.number(7),
                labels=item.mapping(8),
            )
            for item in self._call("ListContainers", {}).messages(1)
        ]

    def stop_container(self, container_id: str, grace: int) -> None:
        self._call("StopContainer", {1: container_id, 2: grace})

    def remove_container(self, container_id: str) -> None:
        self._call("RemoveContainer", {1: container_id})

    def remove_sandbox(self, sandbox_id: str) -> None:
        self._call("StopPodSandbox", {1: sandbox_id})
        self._call("RemovePodSandbox", {1: sandbox_id})
