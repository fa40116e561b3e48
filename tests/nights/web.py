"""A real web server on loopback, standing in for a webhook or a token service, whose answers a test can script."""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

HANG, HANG_UP = "hang", "hang up"
SLOW_HEAD, SLOW_BODY = b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"
"""The start of an answer whose rest trickles in for ever."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        web = self.server
        web.requests.append((self.path, self.headers, self.rfile.read(int(self.headers.get("Content-Length", 0)))))
        answer = web.answers.pop(0) if web.answers else web.usual
        if answer == HANG:
            web.closing.wait()
        elif isinstance(answer, bytes):
            with suppress(OSError):
                self.wfile.write(answer)
                while not web.closing.wait(0.05):
                    self.wfile.write(b"x")
        elif answer != HANG_UP:
            status, body, *headers = answer
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            for name, value in [("Content-Length", len(content)), *headers]:
                self.send_header(name, value)
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(content)

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


class Web(ThreadingHTTPServer):
    """An answer is (status, body, (header, value)…), HANG, HANG_UP, SLOW_HEAD or SLOW_BODY."""

    def __init__(self, usual):
        super().__init__(("127.0.0.1", 0), Handler)
        self.usual, self.answers, self.requests = usual, [], []
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def posts(self, path=""):
        return [json.loads(body) for asked, _, body in self.requests if asked.startswith(path)]


@contextmanager
def web(usual=(200, "ok"), ca_file=None):
    """With `ca_file` it speaks TLS, and writes its authority there."""
    with Web(usual) as server:
        if ca_file:
            authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            authority.cert_pem.write_to_path(ca_file)
            server.socket = context.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http", "https")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
