"""A mock of AWS's and GCP's metadata services, on loopback. Point VERIGRAD_SPOT_URL at its `url`."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "mock-token"


class Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        asked_well = self.path == "/latest/api/token" and "X-aws-ec2-metadata-token-ttl-seconds" in self.headers
        self.answer(*((200, TOKEN) if asked_well else (400, "")))

    def do_GET(self):
        notice = self.server.notice
        if self.path == "/latest/meta-data/spot/instance-action" and self.headers["X-aws-ec2-metadata-token"] == TOKEN:
            self.answer(*((200, '{"action": "terminate", "time": "2030-01-01T00:00:00Z"}') if notice else (404, "")))
        elif self.path == "/computeMetadata/v1/instance/preempted" and self.headers["Metadata-Flavor"] == "Google":
            self.answer(200, "TRUE" if notice else "FALSE")
        else:
            self.answer(401, "")

    def answer(self, status, body):
        self.server.requests += 1
        self.send_response(500 if self.server.broken else status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class MetadataServer(ThreadingHTTPServer):
    """Set `notice` to announce the node's end, and `broken` to fail every request."""

    notice = broken = False
    requests = 0

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
