"""Just enough protobuf to call containerd and etcd over gRPC without generated code."""

import os
from collections.abc import Iterator

# gRPC reads these as it loads. Between calls it notices a new connection only when it polls.
os.environ["GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS"] = "100"
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "false"
os.environ["GRPC_VERBOSITY"] = "NONE"

import grpc

from .log import Failure

Fields = dict[int, "int | str | bytes | Fields"]

# gRPC would otherwise back off for minutes from a peer that is merely starting.
CHANNEL_OPTIONS = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 300),
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),
]


def _varint(number: int) -> bytes:
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(out) + bytes([number])


def encode(fields: Fields) -> bytes:
    out = b""
    for number, value in fields.items():
        if isinstance(value, int):
            out += _varint(number << 3) + _varint(value)
            continue
        if isinstance(value, dict):
            value = encode(value)
        data = value.encode() if isinstance(value, str) else value
        out += _varint(number << 3 | 2) + _varint(len(data)) + data
    return out


class Message:
    """A decoded message, read by field number."""

    def __init__(self, data: bytes) -> None:
        self._numbers: dict[int, int] = {}
        self._blobs: dict[int, list[bytes]] = {}
        self._data, self._at = data, 0
        while self._at < len(data):
            number, kind = divmod(self._read_varint(), 8)
            if kind == 0:
                self._numbers[number] = self._read_varint()
                continue
            size = self._read_varint() if kind == 2 else {1: 8, 5: 4}[kind]
            self._blobs.setdefault(number, []).append(data[self._at : self._at + size])
            self._at += size

    def _read_varint(self) -> int:
        value = shift = 0
        while True:
            byte = self._data[self._at]
            self._at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def number(self, field: int) -> int:
        return self._numbers.get(field, 0)

    def blob(self, field: int) -> bytes:
        return self._blobs.get(field, [b""])[-1]

    def text(self, field: int) -> str:
        return self.blob(field).decode()

    def texts(self, field: int) -> list[str]:
        return [blob.decode() for blob in self._blobs.get(field, [])]

    def message(self, field: int) -> "Message":
        return Message(self.blob(field))

    def messages(self, field: int) -> list["Message"]:
        return [Message(blob) for blob in self._blobs.get(field, [])]

    def mapping(self, field: int) -> dict[str, str]:
        return {entry.text(1): entry.text(2) for entry in self.messages(field)}


def connect(target: str, tls: tuple[bytes, ...] = ()) -> grpc.Channel:
    """`tls` is the CA, the key and the certificate."""
    if tls:
        return grpc.secure_channel(target, grpc.ssl_channel_credentials(*tls), CHANNEL_OPTIONS)
    return grpc.insecure_channel(target, CHANNEL_OPTIONS)


def _failure(error: grpc.RpcError) -> Failure:
    code = error.code().name.title().replace("_", "")
    return Failure(f"rpc error: code = {code} desc = {error.details()}")


def call(channel: grpc.Channel, method: str, fields: Fields, timeout: float) -> Message:
    try:
        return Message(channel.unary_unary(method)(encode(fields), timeout=timeout))
    except grpc.RpcError as error:
        raise _failure(error) from error


def stream(channel: grpc.Channel, method: str, timeout: float) -> Iterator[Message]:
    try:
        yield from map(Message, channel.unary_stream(method)(b"", timeout=timeout))
    except grpc.RpcError as error:
        raise _failure(error) from error
