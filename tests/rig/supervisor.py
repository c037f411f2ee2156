"""A mock of Home Assistant's Supervisor, which knows one request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

TOKEN = "the-add-ons-token"


class Supervisor(HTTPServer):
    """`mqtt` is what the broker's add-on has told it, or None while that has not started."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.mqtt = f"http://127.0.0.1:{self.server_port}", None
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def provide(self, broker, **login):
        self.mqtt = {"host": "127.0.0.1", "port": broker.port, "ssl": False, **login}

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if (self.path, self.headers["Authorization"]) != ("/services/mqtt", f"Bearer {TOKEN}"):
            self._answer(403, result="error", message="No access")
        elif self.server.mqtt is None:
            self._answer(400, result="error", message="Service not enabled")
        else:
            self._answer(200, result="ok", data=self.server.mqtt)

    def _answer(self, status, **body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
