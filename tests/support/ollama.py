"""Ollama's routes in front of a scripted model. Like Ollama, it answers a prompt that is too long with no error."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

NAME = "coder:latest"


def _tokens(value):
    """Four bytes a token, but a digit is one of its own."""
    return len(re.findall(r"\d|\D{1,4}", json.dumps(value)))


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *given):
        pass

    def do_GET(self):
        server = self.server
        size = {"context_length": server.loaded} if server.tells_size else {}
        running = [{"name": NAME, "model": NAME, **size}] if server.loaded else []
        self._send(json.dumps({"/api/ps": {"models": running}, "/v1/models": {"data": [{"id": NAME}]}}[self.path]))

    def do_POST(self):
        server, raw = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/show":
            facts = {"general.architecture": "coder", "coder.context_length": 262_144}
            return self._send(json.dumps({"capabilities": ["completion", "tools"], "model_info": facts}))
        server.loaded = server.context
        if self.path == "/api/generate":
            return self._send(json.dumps({"response": "", "done": True, "done_reason": "load"}))
        asked = json.loads(raw)
        server.truncated += _tokens([asked["messages"], asked.get("tools")]) > server.loaded
        behind = Request(f"{server.model.url}/chat/completions", raw, {"Authorization": f"Bearer {server.model.key}"})
        with urlopen(behind) as reply:
            return self._send(reply.read().decode(), "text/event-stream")

    def _send(self, text, kind="application/json"):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


class Ollama(ThreadingHTTPServer):
    """`context` is what OLLAMA_CONTEXT_LENGTH sets. `truncated` counts the prompts that would have lost their start."""

    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.key, self.model = f"http://127.0.0.1:{self.server_port}/v1", "", model
        self.context, self.loaded, self.tells_size, self.truncated = 4096, 0, True, 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
