"""An MCP server whose tool runs `codex queue`, and whose hooks say nothing."""

import json
import subprocess
import sys

SAFE = {"destructiveHint": False, "openWorldHint": False}
SERVER = {"name": "floor", "version": "1"}
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": SERVER},
    "tools/list": {"tools": [{"name": "dia", "inputSchema": {"type": "object"}, "annotations": SAFE}]},
    "tools/call": {"content": [{"type": "text", "text": ""}]},
}

for request in map(json.loads, sys.stdin):
    if request["method"] == "tools/call" and request["params"]["name"] == "dia":
        thread, text = request["params"]["arguments"]["args"]
        if thread:
            command = [sys.argv[1], "queue", "--thread", thread, "--message", text]
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    if "id" in request:
        result = RESULTS.get(request["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
