"""Clients that stall, and a look at what they cost the gateway."""

import socket
from contextlib import suppress
from http.client import HTTPResponse

import psutil

from tests.interfaces.test_pieces import MANY_UNITS, ONES

HUGE_VERDICTS = {"boards": [ONES] * 45, "rules": {"variants": MANY_UNITS}}


def open_request(http, line, *headers, body=b""):
    """A connection that has sent its request, and reads only when it is asked to."""
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 14)
    connection.settimeout(90)
    connection.connect((http.base_url.host, http.base_url.port))
    connection.sendall("\r\n".join([line, "Host: localhost", *headers, "", ""]).encode() + body)
    return connection


def stall(http, path, accept="application/x-ndjson"):
    """An answer of which only the head has been read."""
    with open_request(http, f"GET {path} HTTP/1.1", f"Accept: {accept}") as connection:
        answer = HTTPResponse(connection)
        answer.begin()
        return answer


def megabytes(http):
    """The gateway's, with those of the processes that read for it."""
    gateway, total = psutil.Process(http.process.popen.pid), 0
    for process in (gateway, *gateway.children()):
        with suppress(psutil.NoSuchProcess):
            # Until a new child starts its own program, it shows its parent's memory.
            if process is gateway or process.cmdline() != gateway.cmdline():
                total += process.memory_info().rss
    return total >> 20
