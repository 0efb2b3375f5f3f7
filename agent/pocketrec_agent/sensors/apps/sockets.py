"""TCP and UDP sockets with their counters, from the kernel's sock_diag(7), which needs no root.

`ss` reads the same, but takes 3 ms a call, and the counters are read several times a second.
"""

import errno
import os
import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, DUMP_REQUEST = 4, 20, 0x301
NLMSG_ERROR, NLMSG_DONE = 2, 3
INFO, TOS, TCLASS = 2, 5, 6
ESTABLISHED, CLOSE, CLOSE_WAIT = 1, 7, 8
#: An unconnected UDP socket is in the state CLOSE.
STATES = {socket.IPPROTO_TCP: (ESTABLISHED, CLOSE_WAIT), socket.IPPROTO_UDP: (ESTABLISHED, CLOSE)}

HEADER = struct.Struct("=IHHII")
REQUEST = struct.Struct("=BBBxI48x")
PORTS = struct.Struct("!4xHH")
OWNER = struct.Struct("=64xII")
ATTRIBUTE = struct.Struct("=HH")
#: The fields of struct tcp_info that `Tcp` names. Linux has had them all since 4.6.
TCP_INFO = struct.Struct("=44xI4xI12xII44xQQ16xII")


class Tcp(NamedTuple):
    since_sent_ms: int
    since_received_ms: int
    rtt_us: int
    rtt_variation_us: int
    bytes_sent: int
    bytes_received: int
    packets_received: int
    packets_sent: int


class Socket(NamedTuple):
    """`tcp` is None for UDP, of which the kernel counts nothing for each socket."""

    inode: int
    local_port: int
    remote_port: int
    dscp: int
    tcp: Tcp | None


def own_sockets() -> list[Socket]:
    """This user's sockets, listening ones aside."""
    found, uid = [], os.getuid()
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG) as link:
        link.settimeout(2)
        for family in (socket.AF_INET, socket.AF_INET6):
            for protocol, states in STATES.items():
                wanted = sum(1 << (attribute - 1) for attribute in (INFO, TOS, TCLASS))
                request = REQUEST.pack(family, protocol, wanted, sum(1 << state for state in states))
                link.send(HEADER.pack(HEADER.size + REQUEST.size, SOCK_DIAG_BY_FAMILY, DUMP_REQUEST, 0, 0) + request)
                found += [_parse(message) for message in _messages(link) if OWNER.unpack_from(message)[0] == uid]
    return found


def _messages(link: socket.socket) -> Iterator[bytes]:
    while True:
        data, start = link.recv(65_536), 0
        while start < len(data):
            length, kind = HEADER.unpack_from(data, start)[:2]
            body = data[start + HEADER.size : start + length]
            if kind in (NLMSG_DONE, NLMSG_ERROR):
                code = -struct.unpack_from("=i", body)[0]
                if code not in (0, errno.ENOENT):  # ENOENT: a kernel without this family or protocol.
                    raise OSError(code, os.strerror(code))
                return
            yield body
            start += _aligned(length)


def _parse(message: bytes) -> Socket:
    attributes, start = {}, OWNER.size
    while start < len(message):
        length, kind = ATTRIBUTE.unpack_from(message, start)
        attributes[kind] = message[start + ATTRIBUTE.size : start + length]
        start += _aligned(length)
    tos = max(attributes.get(kind, b"\0")[0] for kind in (TOS, TCLASS))
    tcp = Tcp(*TCP_INFO.unpack_from(attributes[INFO])) if INFO in attributes else None
    local_port, remote_port = PORTS.unpack_from(message)
    return Socket(OWNER.unpack_from(message)[1], local_port, remote_port, tos >> 2, tcp)


def _aligned(length: int) -> int:
    return (length + 3) & ~3
