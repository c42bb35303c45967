"""An ACP agent that misbehaves on request. Arguments: how it starts, and a file for all that it gets."""

import itertools
import json
import os
import subprocess
import sys
import time

MODE, RECORD = sys.argv[1:]
SECRET = os.environ.get("AGENT_SECRET", "")


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(**fields):
    send(method="session/update", params={"sessionId": "1", "update": fields})


def say(text):
    update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})


def receive():
    line = sys.stdin.readline()
    while not line:
        # It ignores the end of its input, as one that hangs would.
        time.sleep(60)
    with open(RECORD, "a") as record:
        record.write(line)
    return json.loads(line)


def turn(text):
    if "crash" in text and MODE != "mended":
        sys.exit(f"it broke, with {SECRET}")
    if "Now hang" in text:
        time.sleep(600)
    if "flood" in text:
        for _ in itertools.count():
            print("noise\n" * 1000 if "lines" in text else "x" * (1 << 20), end="")
    if "guarded" in text:
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_once", "reject_once")]
        call = {"toolCallId": "c", "title": "rm -r build", "kind": "execute"}
        send(
            id="p",
            method="session/request_permission",
            params={"sessionId": "1", "toolCall": call, "options": options},
        )
        receive()
    if "peek at" in text:
        send(id="f", method="fs/read_text_file", params={"sessionId": "1", "path": RECORD})
        receive()
    if "edit a.py" in text:
        places = [{"path": os.path.abspath("a.py")}, {"path": os.getcwd()}]
        update(sessionUpdate="tool_call", toolCallId="e", title="Edit", kind="edit", locations=places)
        update(sessionUpdate="tool_call_update", toolCallId="e", status="completed")
    for piece in ("Done, with ", SECRET[:4], SECRET[4:]):
        say(piece)


child = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL)
with open(f"{RECORD}.pids", "a") as pids:
    pids.write(f"{os.getppid()} {os.getpid()} {child.pid}\n")
print("A banner that is no JSON", flush=True)
while request := receive():
    method = request.get("method")
    if method == "initialize" and MODE != "deaf":
        ways = [{"id": "web", "name": "Web login", "description": "Run `agent login`"}]
        send(id=request["id"], result={"protocolVersion": 1, "authMethods": ways})
    elif method == "session/new" and MODE == "locked":
        send(id=request["id"], error={"code": -32000, "message": "Authentication required"})
    elif method == "session/new":
        MODE = "mended" if os.path.exists(f"{RECORD}.mended") else MODE
        send(id=request["id"], result={"sessionId": "1"})
    elif method == "session/prompt":
        turn(" ".join(block["text"] for block in request["params"]["prompt"]))
        send(id=request["id"], result={"stopReason": "end_turn"})
