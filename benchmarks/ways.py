"""The ways in. Each `run` takes what a case gives, and returns the seconds and the output."""

import itertools
import time
from pathlib import Path

import orjson

from benchmarks import procfs
from benchmarks.products import DIA, PYTHON
from benchmarks.stores import ME

PROGRAMS = Path(__file__).with_name("programs")
IDENTITY = {"DIA_SESSION_ID": ME}
ON_THE_BOARD = ("out", "reply", "ack", "close", "thread", "adopt", "unclaim", "task", "search", "wt")


class Way:
    def __init__(self, scene):
        self.scene, self.dia = scene, scene.dia

    def sample(self, case):
        """The seconds that the case's command took."""
        taken = []

        def run(*words, api=None):
            seconds, output = self.run(words, api)
            taken.append(seconds)
            return output

        case.play(self.scene, run)
        (seconds,) = taken
        return seconds


class Shell(Way):
    name = "shell"

    def offers(self, case):
        return True

    def run(self, words, api):
        return self.dia.timed([DIA, *words], IDENTITY)

    def peak_memory_of(self, case):
        peaks = []

        def run(*words, api=None):
            _, output = self.dia.timed([PYTHON, "-IS", PROGRAMS / "peak_memory.py", DIA, *words], IDENTITY)
            output, _, peak = output.rstrip().rpartition("\n")
            peaks.append(int(peak))
            return output

        case.play(self.scene, run)
        return peaks[0]


class Server(Way):
    """A process that stays, and answers each line of JSON with another."""

    def __init__(self, scene):
        super().__init__(scene)
        self.process = self.dia.spawn(self.command, IDENTITY)

    def offers(self, case):
        return case.in_tool

    def tell(self, request):
        self.process.stdin.write(orjson.dumps(request, option=orjson.OPT_APPEND_NEWLINE))
        self.process.stdin.flush()

    def ask(self, request):
        start = time.perf_counter()
        self.tell(request)
        line = self.process.stdout.readline()
        seconds = time.perf_counter() - start
        assert line, self.process.stderr.read().decode()
        return seconds, orjson.loads(line)

    def peak_memory(self):
        return procfs.peak_memory(self.process.pid)


class Tool(Server):
    name = "tool"
    command = (DIA, "serve", "--stdio")

    def run(self, words, api):
        params = {"session": ME, "cwd": str(self.dia.project), "args": words}
        seconds, response = self.ask({"command": "run", "params": params})
        assert response["ok"] and response["exit"] == 0, response
        return seconds, response["text"]


class Mcp(Server):
    name = "MCP"
    command = (DIA, "mcp")

    def __init__(self, scene):
        super().__init__(scene)
        self.ids = itertools.count()
        client = {"name": "benchmark", "version": "1"}
        self.call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.tell({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def call(self, method, **params):
        seconds, answer = self.ask(
            {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        )
        assert "result" in answer and not answer["result"].get("isError"), answer
        return seconds, answer["result"]

    def run(self, words, api):
        seconds, result = self.call("tools/call", name="dia", arguments={"args": words})
        return seconds, result["content"][0]["text"]


class Api(Server):
    name = "API"
    command = (PYTHON, "-I", PROGRAMS / "api_caller.py")

    def offers(self, case):
        return case.in_api

    def run(self, words, api):
        _, (seconds, result) = self.ask(api)
        return seconds, orjson.dumps(result).decode()


class Board(Server):
    """Without its drawing, which `scripts/measure_board.py` times."""

    name = "board"
    command = (PYTHON, "-I", PROGRAMS / "board_caller.py")

    def offers(self, case):
        return case.name.startswith(ON_THE_BOARD)

    def run(self, words, api):
        return self.ask(words)[1]


WAYS = (Shell, Tool, Mcp, Api, Board)
