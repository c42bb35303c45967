import json
import sys
from pathlib import Path

AGENT = Path(__file__).parents[1] / "agents/scripted_agent.py"


def exercise(dia, machine):
    spec = json.dumps(
        {"command": sys.executable, "args": [str(AGENT), "plain", str(machine.home / "record")]}
    )
    dia("agent parse", spec)
    dia("agent add", spec, "--id", "scripted", "--yes")
    assert dia("agent catalog")["added"]
    assert dia("start", "scripted", "Help")["id"]
    (started,) = dia("start", "scripted", session="")
    dia("stop", started["address"])
    dia("resume", started["address"])
    dia("stop", started["address"])
    assert dia("agent list")[0]["auth_methods"]
    dia("agent remove", "scripted")
