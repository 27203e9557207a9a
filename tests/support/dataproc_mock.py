"""A stand-in for Dataproc's REST API for batches, on loopback, written from the API's reference."""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

STATUSES = {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 409: "ALREADY_EXISTS"}
STATUSES |= {429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
NO_REPLY = None
BATCHES = r"/v1/(projects/([^/]+)/locations/([^/]+))/batches"


def error(code, message):
    return code, {"error": {"code": code, "message": message, "status": STATUSES[code]}}


class DataprocMock:
    """`start(batch)` returns a function that gives None while the batch runs, then its error, or "" for success."""

    def __init__(self, start):
        self.batches, self.creations, self.authorizations = {}, [], []
        # What the next calls of create meet: an error, "reply lost", "request lost" or "arrives late".
        self.mishaps = []
        self.outage = None  # the error that `get` answers with once a batch exists
        self._start, self._work, self._by_request, self._late = start, {}, {}, None
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler_for(self))
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, path, query, body):
        with self._lock:
            if method == "POST" and (parent := re.fullmatch(BATCHES, path)):
                return self._create_with_mishap(parent, query, body)
            if method == "GET" and re.fullmatch(f"{BATCHES}/[^/]+", path):
                return self.outage if self.outage and self.batches else self._get(path.removeprefix("/v1/"))
            for batch in self.batches.values():
                if (method, path) == ("POST", f"/v1/{batch['operation']}:cancel"):
                    batch["state"] = "CANCELLING"
                    return 200, {}
            return error(404, "Not found")

    def _create_with_mishap(self, *request):
        self.creations.append(request[1]["batchId"])
        if self._late:
            self._create(*self._late)
        mishap = self.mishaps.pop(0) if self.mishaps else None
        self._late = request if mishap == "arrives late" else None
        if isinstance(mishap, tuple):
            return mishap
        reply = self._create(*request) if mishap in (None, "reply lost") else NO_REPLY
        return NO_REPLY if mishap else reply

    def _create(self, parent, query, batch):
        if not re.fullmatch(r"[a-z0-9-]{4,63}", query["batchId"]):
            return error(400, "Invalid batch_id")
        if not re.fullmatch(r"[\w-]{1,40}", query["requestId"]):
            return error(400, "Invalid request_id")
        if query["requestId"] not in self._by_request:
            name = f"{parent[1]}/batches/{query['batchId']}"
            if name in self.batches:
                return error(409, f"Already exists: {name}")
            operation = f"projects/{parent[2]}/regions/{parent[3]}/operations/{uuid.uuid4()}"
            self.batches[name] = batch | {"name": name, "state": "PENDING", "operation": operation}
            self._work[name], self._by_request[query["requestId"]] = self._start(batch), operation
        return 200, {"name": self._by_request[query["requestId"]]}

    def _get(self, name):
        if name not in self.batches:
            return error(404, f"Not found: Batch {name}")
        batch = self.batches[name]
        seen = dict(batch)
        if batch["state"] == "RUNNING" and (ending := self._work[name]()) is not None:
            batch |= {"state": "FAILED", "stateMessage": ending} if ending else {"state": "SUCCEEDED"}
        batch["state"] = {"PENDING": "RUNNING", "CANCELLING": "CANCELLED"}.get(batch["state"], batch["state"])
        return 200, seen


def _handler_for(mock):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url = urlsplit(self.path)
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            mock.authorizations += self.headers.get_all("Authorization", [])
            if reply := mock.answer(self.command, url.path, dict(parse_qsl(url.query)), body):
                self.send_response(reply[0])
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(json.dumps(reply[1]).encode())

        do_GET = do_POST = respond

        def log_message(self, *_):
            pass

    return Handler
