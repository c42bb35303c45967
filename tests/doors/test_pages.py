"""The code in the docs runs, and the pages name all that they should."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dia
from dia.live.notices import Notice
from dia.serve import decoding, protocol
from tests.support import eventually

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def inside(machine, monkeypatch):
    for name, value in machine.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("DIA_SESSION_ID", raising=False)
    monkeypatch.chdir(machine.project)


def test_the_api_pages_examples(inside):
    text = (DOCS / "python-api.md").read_text()
    examples = doctest.DocTestParser().get_doctest(text.replace("```", "\n"), {}, "python-api.md", None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert result.attempted > 20
    assert result.failed == 0


def test_the_api_page_names_every_method():
    text = (DOCS / "python-api.md").read_text()
    assert [name for name in vars(dia.Client) if name[0] != "_" and f"`{name}(" not in text] == []


def test_the_api_takes_any_text_as_text(inside):
    me = dia.Client("me")
    for text in ("-", "--", "--json", "--help", "a=b c", "中文"):
        (sent,) = me.send("@human", text, text)
        assert (sent["subject"], sent["body"], me.add_task(text)["title"]) == (text, text, text)


def test_the_api_refuses_what_the_command_line_does(inside, monkeypatch):
    refusals = {
        "E_USAGE": lambda: dia.Client("me").send("@human", "Subject", "Body", kind="gossip"),
        "E_TOO_LARGE": lambda: dia.Client("me").send("@human", "Subject", "x" * 300_000),
        "E_SESSION_ID": lambda: dia.Client("../me").whoami(),
        "E_NO_SESSION": lambda: dia.Client().inbox(),
    }
    for code, attempt in refusals.items():
        with pytest.raises(dia.DiaError, match=code):
            attempt()
    monkeypatch.setenv("DIA_SESSION_ID", "named")
    assert dia.Client().whoami()["session_id"] == "named"


def test_importing_dia_loads_nothing_else():
    program = "import sys; before = set(sys.modules); import dia; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["dia"]


def test_the_protocol_page_names_every_command_and_field():
    text = (DOCS / "protocol.md").read_text()
    names = {*decoding._SHAPES, "run", "tool", *protocol.success({}, "", None), *Notice._fields}
    names |= {field for shape in decoding._SHAPES.values() for field in shape.__annotations__}
    assert [name for name in names if f"`{name}`" not in text] == []


def test_the_fifth_adapter(machine):
    (source,) = re.findall(r"```python\n(.*?)```", (DOCS / "protocol.md").read_text(), re.DOTALL)
    assert len(source.splitlines()) < 60
    assert not re.search(r"(import|from) dia\b", source)
    adapter = machine.project / "adapter.py"
    adapter.write_text(source)

    def presence():
        return {s["session_id"]: s["presence"] for s in machine.json(None, "who", "--all")}.get("fifth")

    machine.register("asker")
    with subprocess.Popen(
        [sys.executable, adapter, "fifth"],
        env=machine.env,
        cwd=machine.project,
        stdin=subprocess.PIPE,
        bufsize=0,
    ) as host:
        eventually(lambda: presence() == "idle")
        for question in ("First?", "Second?"):
            asked = machine.send("asker", "fifth", question, "--kind", "question")["id"]
            assert machine.json("asker", "wait", asked, "--timeout", "20s")["body"] == "Echo: I have read it."
        eventually(lambda: presence() == "idle")
        quiet = machine.send("asker", "fifth", "No hurry", "--no-wake")["id"]
        host.stdin.write(b"Hello\n")
        eventually(lambda: machine.json(None, "show", quiet)["transport"] == "echo-plugin")
    assert (host.returncode, presence()) == (0, "ended")
