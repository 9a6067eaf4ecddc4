"""A webhook's receiver on loopback, which checks each signature with the standard's own library."""

import threading
import time
from base64 import b64encode
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook

from tests.support.processes import eventually

SECRET = "whsec_" + b64encode(bytes(range(32))).decode()


class Post(NamedTuple):
    at: float
    event: dict
    path: str
    status: int | str
    headers: Message
    body: bytes

    @property
    def length(self):
        return len(self.body)


class Receiver(ThreadingHTTPServer):
    """`answer` gives an event's status, or that and its headers; or `hang`, `trickle` or `drop`."""

    daemon_threads, request_queue_size = True, 256
    #: Sent ahead of each answer.
    interim = b""

    def __init__(self, answer=lambda event: 204):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.posts, self.closed = answer, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exc_info):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A notifier that is killed resets its connections."""

    def delivered(self):
        """The events that were taken, by the ids of their jobs."""
        return {p.event["data"]["id"]: p.event for p in list(self.posts) if p.status in (200, 204)}

    def tries(self, job):
        return [post for post in list(self.posts) if post.event["data"]["id"] == job.id]

    def notifier(self, deployment, *options, wait=True, **variables):
        command = ("sudokuq", "notify", self.url, *options)
        process = deployment.start(*command, **{"SUDOKUQ_WEBHOOK_SECRET": SECRET} | variables)
        if wait:
            eventually(lambda: "posting events" in process.log or not process.alive, 60)
        return process


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = Webhook(SECRET).verify(body, dict(self.headers))
        assert event["id"] == self.headers["webhook-id"]
        answer = self.server.answer(event)
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        self.server.posts.append(Post(time.time(), event, self.path, status, self.headers, body))
        if isinstance(status, int):
            self.wfile.write(self.server.interim)
            self.send_response(status)
            for name, value in {"Content-Length": "0", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            return
        self.close_connection = True
        with suppress(OSError):
            if status == "trickle":
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
            while status != "drop" and not self.server.closed.wait(0.1):
                self.wfile.write(b"x" * (status == "trickle"))

    def log_message(self, *arguments):
        pass
