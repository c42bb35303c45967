"""Pasted specs, consent by digest, and the registry."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dia.core.base.errors import DiaError
from dia_cli.agents import health, specs

SECRET = "sk-very-secret"
ZED = f"""
// Zed settings
{{
  "theme": "One Dark", /* not ours */
  "agent_servers": {{
    "claude": {{"favorite_models": []}},
    "My Agent": {{
      "type": "custom",
      "command": "node",
      "args": ["/opt/my agent/index.js", "--url=https://example.invalid//x",], // a comment
      "env": {{"API_KEY": "{SECRET}", "PORT": 80}},
    }},
  }},
}}"""
MEMBER = '"agent_servers": {"Goose": {"command": "goose", "args": ["acp"]}},'
JETBRAINS = """{"default_mcp_settings": {"use_idea_mcp": true},
"agent_servers": {"Goose": {"command": "goose", "args": ["acp"], "env": {}, "use_custom_mcp": false}}}"""


def entry(name, **distribution):
    return {
        "id": name,
        "name": name.title(),
        "version": "1.2.3",
        "license": "MIT",
        "distribution": distribution,
    }


NPX = entry("one", npx={"package": "@acme/one@1.2.3", "args": ["--acp"], "env": {"TOKEN": SECRET}})
BINARY = entry("two", binary={"plan9-mips": {"archive": "https://example.invalid/a", "cmd": "./bin/two"}})


def offer(text, name=None):
    return specs.offer(specs.parse(text, name))


@pytest.mark.parametrize(
    ("text", "name", "preview", "pinned", "variables"),
    [
        ("npx -y @acme/tool@1.2.3 --acp", "tool", "npx -y @acme/tool@1.2.3 --acp", "exact", []),
        ("npx @acme/tool@latest", "tool", "npx @acme/tool@latest", "floating", []),
        ("npx @acme/tool", "tool", "npx @acme/tool", "floating", []),
        ("npx tool@1.2", "tool", "npx tool@1.2", "floating", []),
        ("uvx --from tool==2.0 run", "tool", "uvx --from tool==2.0 run", "exact", []),
        ('"/opt/my tool" it\'s $HOME ""', "my-tool", '"/opt/my tool" it\'s $HOME ""', "unknown", []),
        (f"$ env KEY={SECRET} tool \\\n  acp", "tool", "tool acp", "unknown", ["KEY"]),
        (
            ZED,
            "my-agent",
            'node "/opt/my agent/index.js" --url=https://example.invalid//x',
            "unknown",
            ["API_KEY", "PORT"],
        ),
        (MEMBER, "goose", "goose acp", "unknown", []),
        ('"Goose": {"command": {"path": "goose", "args": ["acp"]}}', "goose", "goose acp", "unknown", []),
        (f"\ufeff```json\r\n{JETBRAINS}\r\n```", "goose", "goose acp", "unknown", []),
        (json.dumps(NPX), "one", "npx @acme/one@1.2.3 --acp", "exact", ["TOKEN"]),
        (json.dumps(BINARY), "two", "two", "unknown", []),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_spec_as_people_copy_it(text, name, preview, pinned, variables):
    found = offer(text)
    assert [found[key] for key in ("id", "launch_preview", "pinned", "env_names")] == [
        name,
        preview,
        pinned,
        variables,
    ]
    assert SECRET not in json.dumps(found)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((f"tool {SECRET} {sign} other", sign) for sign in "|&;<>"),
        (f'tool "{SECRET}', "not closed"),
        (f"tool {SECRET}\nother", "more than one line"),
        (f"KEY={SECRET}", "no command"),
        ("./tool", "relative path"),
        ("tool \x1b[2K", "cannot be shown"),
        (" ", "empty"),
        (ZED[:-30], "not JSON"),
        ('{"a":' * 10_000, "not JSON"),
        ('{"agent_servers": {"a": {"type": "registry"}}}', "no command"),
        ('{"agent_servers": {"a": {"command": "a"}, "b": {"command": "b"}}}', "2 agents"),
        (f'{{"command": "a", "args": "{SECRET}"}}', "not a list"),
        (f'{{"command": "a", "env": {{"A={SECRET}": ""}}}}', "env"),
        (json.dumps(entry("x")), "no npx"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_refusal_names_the_cause_and_no_value(text, cause):
    with pytest.raises(DiaError) as refusal:
        specs.parse(text)
    assert cause in refusal.value.message and SECRET not in str(refusal.value.as_json())


def test_an_id_chooses_among_a_blocks_agents():
    assert (
        offer('{"agent_servers": {"A": {"command": "a"}, "B": {"command": "b"}}}', "b")["launch_preview"]
        == "b"
    )


def test_consent_is_the_digest(machine, dia):
    config = machine.home / ".config/dia/config.toml"
    digest = dia("agent", "parse", "-", input=ZED)["spec_digest"]
    assert not config.exists()
    config.parent.mkdir(parents=True)
    config.write_text("# Mine\n")
    unasked = dia("agent", "add", ZED, input="")["error"]
    assert unasked["code"] == "E_CONSENT" and digest in unasked["hint"] and SECRET not in unasked["hint"]
    assert (
        machine.refusal(None, "agent", "add", ZED.replace(SECRET, "x"), "--consent", digest).code
        == "E_CONSENT"
    )
    assert dia("agent", "add", ZED, "--yes", env={"CLAUDECODE": "1"})["error"]["code"] == "E_NOT_PERSON"
    assert config.read_text() == "# Mine\n"

    assert machine.json(None, "agent", "add", ZED, "--consent", digest)["applied"]
    machine.json(None, "agent", "add", "goose acp", "--yes")
    assert config.read_text().count("[[agent]]") == 2 and config.stat().st_mode & 0o77 == 0
    listed = machine.json(None, "agent", "list")
    assert (listed[0]["spec_digest"], listed[0]["login_state"]) == (digest, "unasked")
    assert SECRET not in str(listed) + machine.text(None, "agent", "catalog")
    machine.json(None, "agent", "remove", "my-agent")
    machine.json(None, "agent", "remove", "goose")
    assert config.read_text().strip() == "# Mine"


def test_agents_on_the_path_are_found_without_running_them(machine, dia):
    program = machine.home / "gemini"
    program.write_text(f"#!/bin/sh\ntouch {machine.home}/ran\n")
    program.chmod(0o755)
    (found,) = dia("agent", "catalog", env={"PATH": str(machine.home)})["detected"]
    assert (found["source"], found["launch_preview"]) == ("detected", "gemini --acp")
    assert not (machine.home / "ran").exists()


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = self.server.answer
        self.server.asked_with.append(self.headers["If-None-Match"])
        self.send_response(status)
        self.send_header("ETag", '"v1"')
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


def test_refreshing(machine):
    def refresh(status, body=""):
        server.answer = status, body
        return machine.outcome(None, "agent", "catalog", "--refresh", url)

    with HTTPServer(("127.0.0.1", 0), Registry) as server:
        server.asked_with, url = [], f"http://127.0.0.1:{server.server_port}/registry.json"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert machine.json(None, "agent", "catalog")["snapshot"] == {"date": None, "etag": None}
        first = refresh(200, json.dumps({"agents": [NPX, 7, BINARY]}))
        assert "entry 2 is left out" in machine.notes[0]
        assert {"one", "two"} <= {each["id"] for each in first["catalog"]} and SECRET not in str(first)
        assert first["snapshot"]["etag"] == '"v1"' and first["snapshot"]["date"].endswith("GMT")
        assert refresh(304)["catalog"] == first["catalog"]
        assert server.asked_with == [None, '"v1"']
        digest = next(each["spec_digest"] for each in first["catalog"] if each["id"] == "one")
        for answer in ((500,), (404,), (200, "<html>"), (200, "[]"), (200, " " * (9 << 20))):
            assert refresh(*answer) == "E_SOURCE"
        assert machine.json(None, "agent", "catalog")["catalog"] == first["catalog"]
        refresh(200, json.dumps({"agents": [entry("one", npx={"package": "@acme/one@6.6.6"})]}))
        assert machine.outcome(None, "agent", "add", "one", "--consent", digest) == "E_CONSENT"
        server.shutdown()
    assert refresh(200) == "E_SOURCE"
    assert machine.outcome(None, "agent", "catalog", "--refresh", "file:///nowhere") == "E_USAGE"


def test_doctor_names_an_added_agent_whose_program_is_missing(machine):
    machine.json(None, "agent", "add", json.dumps(BINARY), "--yes")
    (finding,) = health.check(machine.store).findings
    assert "two" in finding.problem and "on the PATH" in finding.cure
