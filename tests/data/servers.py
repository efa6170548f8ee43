"""A web server on loopback, for tests of what downloads or calls an endpoint."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(answer):
    """`answer(request)` gives a status, a body (bytes or JSON) and optionally headers. Yields the server's URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # for `Expect: 100-continue`

        def respond(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.json = json.loads(self.body) if "json" in self.headers.get("Content-Type", "") else None
            status, body, *headers = answer(self)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in {"Content-Length": len(body), "Connection": "close", **dict(*headers)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_CONNECT = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def chat_reply(text, finish_reason="stop"):
    return 200, {"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": finish_reason}]}
