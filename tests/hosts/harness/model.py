"""The scripted model: one loopback server for every host, which records each request."""

import contextlib
import json
import threading
import time
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.hosts.harness import wire
from tests.hosts.harness.steps import say

# opencode 2 refuses a summary without its headings, and dsh one that is longer than the conversation.
SIDE_ANSWERS = {"title": "A title", "compaction": "## Objective\n- Summarised."}
REFUSAL = {"type": "error", "error": {"type": "invalid_request_error", "message": "Refused by the script"}}


class Request:
    def __init__(self, arrived, host, headers, body, view):
        self.time = arrived
        self.host = host.name
        self.headers = headers
        self.body = body
        self.model = body.get("model")
        self.system = view.system
        self.messages = view.messages
        self.results = {call: host.output_in(result) for call, result in view.results.items()}
        self.tools = view.tools
        self.text = "\n".join([view.system, *(text for _, text in view.messages)])
        # Cline names its skills only in a tool's description.
        self.skills_text = self.text + json.dumps(body.get("tools")) if host.name == "cline" else self.text
        # A subagent counts as a session of its own.
        self.session = host.session_of(self)
        # "turn", or a side request: "compaction", or "title" for titles and other chores.
        self.kind = host.kind_of(self)
        self.step = None

    def __repr__(self):
        return f"<{self.kind} request of {self.host} {self.session} at {self.time:.3f}: {self.step}>"


class Model:
    def __init__(self):
        self.requests = []
        self.hosts = {}
        self.queues = defaultdict(deque)
        self.responders = {}
        self.cued = {}
        self.calls = {}
        self.lock = threading.RLock()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.model = self
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def url_for(self, host):
        self.hosts[host.name] = host
        return f"http://127.0.0.1:{self.server.server_port}/{host.name}"

    def script(self, session, steps):
        with self.lock:
            self.queues[session].extend(steps)

    def script_on_cue(self, cue, steps):
        """Give `steps` to the first session that is prompted with `cue`, whose id may not exist yet."""
        with self.lock:
            self.cued[cue] = steps

    def turns(self, session):
        return [each for each in self.requests if each.session == session and each.kind == "turn"]

    def take(self, request):
        with self.lock:
            step = self.next_step(request) if request.kind == "turn" else self.side_answer(request)
            step.request, request.step = request, step
            self.calls[step.id] = step
            if step.action == "subagent":
                self.cued[step.args[0]] = step.child_steps
            self.requests.append(request)
            return step

    def side_answer(self, request):
        # Claude Code and Codex ask for a title as JSON.
        is_json = request.kind == "title" and request.host in ("claude", "codex")
        return say(json.dumps({"title": SIDE_ANSWERS["title"]}) if is_json else SIDE_ANSWERS[request.kind])

    def next_step(self, request):
        for call_id in request.results:
            if (call := self.calls.get(call_id)) and not call.next_request:
                call.next_request = request
        queue = self.queues[request.session]
        for cue in list(self.cued):
            if any(cue in text for role, text in request.messages if role != "tool"):
                queue.extend(self.cued.pop(cue))
        if queue:
            return queue.popleft()
        responder = self.responders.get(request.session)
        return (responder and responder(request)) or say()

    def close(self):
        for step in list(self.calls.values()):
            step.release()
        self.server.shutdown()
        self.server.server_close()


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        arrived = time.time()
        payload = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = self.path.partition("?")[0]
        model = self.server.model
        host = model.hosts.get(path.split("/")[1])
        if not (wire_format := host and wire.format_of(path, host.request_tokens)):
            self.send_error(404)
            return
        body = json.loads(payload)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(arrived, host, headers, body, wire_format.read(body))
        step = model.take(request)
        step.released.wait()
        if step.action == "fail":
            # After a 400, Claude Code tries again with fewer features.
            status = 403 if host.name == "claude" else 400
            kind, stream = "application/json", json.dumps(REFUSAL).encode()
        elif hasattr(wire_format, "whole") and not (body.get("stream") or ":stream" in path):
            status, kind, stream = 200, "application/json", wire_format.whole(host.answer(step)).encode()
        else:
            status, kind = 200, "text/event-stream"
            stream = wire_format.stream(host.answer(step), step.id, request.model).encode()
        # An interrupted host has hung up by now.
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(stream)))
            self.end_headers()
            self.wfile.write(stream)

    def log_message(self, *args):
        pass
