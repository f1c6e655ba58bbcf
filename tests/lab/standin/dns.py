"""The lab's name server: the nodes' upstream, and the pods' cluster DNS."""

import socket
import struct
import sys

RANCHER = b"rancher.lab.example"
A_RECORD, NXDOMAIN = 1, 3


def _reply(query: bytes, address: str) -> bytes | None:
    labels, at = [], 12
    while size := query[at]:
        labels.append(query[at + 1 : at + 1 + size].lower())
        at += 1 + size
    (kind,) = struct.unpack_from("!H", query, at + 1)
    # Cluster DNS answers for its own domain; the rest of .local goes to an upstream that drops it.
    if labels[-1:] == [b"local"] and labels[-2:] != [b"cluster", b"local"]:
        return None
    is_known = b".".join(labels) == RANCHER
    answer = b""
    if is_known and kind == A_RECORD:
        answer = struct.pack("!HHHIH", 0xC00C, A_RECORD, 1, 5, 4) + socket.inet_aton(address)
    header = struct.pack("!5H", 0x8580 | (0 if is_known else NXDOMAIN), 1, bool(answer), 0, 0)
    return query[:2] + header + query[12 : at + 5] + answer


def main() -> None:
    address = sys.argv[1]
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as server:
        server.bind((address, 53))
        while True:
            query, client = server.recvfrom(4096)
            try:
                if reply := _reply(query, address):
                    server.sendto(reply, client)
            except (IndexError, struct.error, OSError):
                continue
