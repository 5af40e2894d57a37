"""Requests that end when a server sends just enough to be never silent."""

from __future__ import annotations

import http.client
import io
import socket
import time
import urllib.request
from typing import Any

# As for a remote: a response may fall three timeouts behind a kibibyte a second.
_SLOWEST_BYTES_PER_SECOND = 1024
_TIMEOUTS_BEHIND = 3


class PacedHandler(urllib.request.AbstractHTTPHandler):
    """Opens `http` and `https` URLs."""

    http_request = https_request = urllib.request.AbstractHTTPHandler.do_request_

    def http_open(self, request: urllib.request.Request) -> http.client.HTTPResponse:
        is_secure = request.type == "https"
        kind = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection

        def connect(host: str, *args: Any, **kwargs: Any) -> http.client.HTTPConnection:
            connection = kind(host, *args, **kwargs)
            connection.response_class = _PacedResponse
            return connection

        return self.do_open(connect, request)

    https_open = http_open


class _PacedResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        allowance = _TIMEOUTS_BEHIND * (sock.gettimeout() or float("inf"))
        self.fp = io.BufferedReader(_PacedReader(self.fp.detach(), allowance))


class _PacedReader(io.RawIOBase):
    def __init__(self, source: Any, allowance: float) -> None:
        self._source = source
        self._allowance = allowance
        self._behind = 0.0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        start = time.monotonic()
        count: int = self._source.readinto(buffer)
        lost = time.monotonic() - start - count / _SLOWEST_BYTES_PER_SECOND
        self._behind = max(self._behind + lost, 0)
        if self._behind > self._allowance:
            raise TimeoutError("less than a kibibyte has moved each second")
        return count

    def close(self) -> None:
        self._source.close()
        super().close()
