"""A plugin's view of `dia serve --stdio`, over the real process."""

import itertools
import queue
import threading

import orjson

PATIENCE = 15


class Bridge:
    def __init__(self, machine, **options):
        self.cwd = str(machine.project)
        self.process = machine.start("serve", "--stdio", **options)
        self.events, self.responses = queue.Queue(), queue.Queue()
        self._ids = itertools.count()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in map(orjson.loads, self.process.stdout):
            (self.events if "event" in line else self.responses).put(line)

    def write(self, line):
        self.process.stdin.write((line if isinstance(line, bytes) else orjson.dumps(line)) + b"\n")
        self.process.stdin.flush()

    def next_response(self):
        return self.responses.get(timeout=PATIENCE)

    def post(self, command, session, **params):
        request = {
            "request_id": str(next(self._ids)),
            "command": command,
            "params": {"session": session, **params},
        }
        self.write(request)
        return request["request_id"]

    def request(self, command, session, **params):
        request_id = self.post(command, session, **params)
        response = self.next_response()
        assert response["request_id"] == request_id
        return response

    def ok(self, command, session, **params):
        response = self.request(command, session, **params)
        assert response["ok"], response
        return response["result"]

    def attach(self, *sessions, **params):
        for session in sessions:
            self.ok("attach", session, host="custom", cwd=self.cwd, **params)

    def run(self, session, *args):
        return self.request("run", session, cwd=self.cwd, args=args)

    def next_wake(self, seconds=PATIENCE):
        while not (event := self.events.get(timeout=seconds))["wake"]:
            pass
        return event

    def stays_asleep(self):
        try:
            self.next_wake(0.7)
        except queue.Empty:
            return True
        return False

    def close(self):
        self.process.kill()
        self.process.wait()
