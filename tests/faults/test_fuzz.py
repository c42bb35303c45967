"""Whatever is typed or stored, the outcome is a result or a refusal, and it can be printed."""

import io

import orjson
from hypothesis import given
from hypothesis import strategies as st

from dia.commands.engine import parsing, table
from dia.commands.engine.request import Program
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.sessions import addresses
from dia.core.upkeep import audit
from dia.serve.bridge import Bridge
from tests.faults import scene
from tests.faults.effort import effort
from tests.faults.values import ADDRESSES, altered, texts, values
from tests.support import contents

QUICK_COMMANDS = [
    command
    for command in table.commands()
    # The person's own commands reach beyond the store: a desktop, an address, a program.
    if command.name not in ("wait", "watch") and set(command.needs) <= {"machine"}
]


@st.composite
def command_lines(draw, names):
    command = draw(st.sampled_from(QUICK_COMMANDS))
    line = command.name.split()
    for param in parsing.params_of(command):
        is_flag = param.name.startswith("-")
        if param.name not in ("--wait", "--follow") and (
            param.required or not is_flag or draw(st.integers(0, 3)) == 3
        ):
            likely = param.choices or (ADDRESSES if param.metavar == "ADDRESS" else list(names.values()))
            value = draw(st.sampled_from(likely) | texts)
            line += [param.name] if is_flag else []
            line += [] if param.takes == "switch" else [value]
    return line


@effort(300)
@given(st.sampled_from(["", "@", "session:"]), texts, st.booleans())
def test_addresses(busy, prefix, text, unregistered):
    try:
        found = addresses.one(busy.store, prefix + text, unregistered=unregistered)
    except DiaError as error:
        assert error.code in ("E_UNKNOWN_RECIPIENT", "E_SESSION_ID")
    else:
        spellings = (found["session_id"], found["handle"] or "", found["display_name"])
        assert (prefix + text).removeprefix("session:").removeprefix("@").lower() in map(str.lower, spellings)


@effort(300)
@given(texts | st.text("0123456789.dhms :+-TZW", max_size=24) | st.datetimes().map(str), st.booleans())
def test_times(text, ago):
    try:
        seconds = times.parse_time("--ttl", text, 1.8e9, ago=ago)
    except DiaError as error:
        assert error.code == "E_USAGE"
    else:
        assert times.is_instant(times.stamp(seconds))


@effort(60)
@given(data=st.data())
def test_command_lines_never_damage_the_store(busy, data):
    busy.reset()
    for line in data.draw(st.lists(command_lines(busy.names), min_size=8, max_size=8)):
        scene.attempt(busy, data.draw(st.sampled_from(["api", "web", "human"])), *line)
    assert audit.damage(busy.store) == []


@effort(80)
@given(data=st.data())
def test_stored_files(busy, data):
    busy.reset()
    files = sorted(contents(busy.root).items())
    for _ in range(3):
        name, content = files[data.draw(st.integers(0, len(files) - 1))]
        lines = content.splitlines() or [b""]
        number = data.draw(st.integers(0, 99)) % len(lines)
        if lines[number].startswith(b'{"') and data.draw(st.integers(0, 4)):
            lines[number] = orjson.dumps(altered(data, orjson.loads(lines[number])))
        else:
            lines[number] = lines[number][: data.draw(st.integers(0, 40))] + data.draw(st.binary(max_size=8))
        (busy.root / name).write_bytes(b"\n".join(lines) + b"\n")
    for line in (
        *scene.READING,
        *data.draw(st.lists(st.sampled_from(scene.WRITING), min_size=3, max_size=3)),
    ):
        scene.attempt(busy, *scene.words(busy, line))


@st.composite
def protocol_lines(draw, machine):
    command = draw(
        st.sampled_from(["run", "attach", "detach", "delivered", "title", "subagent", "file", "step"])
    )
    params = {
        "session": draw(st.sampled_from(["hosted", "web"])),
        "cwd": str(machine.project),
        "args": draw(command_lines(machine.names)),
        "host": "custom",
        "ids": [machine.names["asked"], draw(texts)],
        "paths": [draw(texts)],
        "edited": draw(st.booleans()),
        "title": draw(texts),
        "parent": draw(texts),
    }
    request = {"request_id": "1", "command": command, "params": params}
    for part in (params, request):
        if draw(st.integers(0, 3)) == 3:
            part[draw(st.sampled_from(list(part)))] = draw(values)
    line = orjson.dumps(request)
    return line if draw(st.integers(0, 7)) < 7 else line[: draw(st.integers(1, 40))] + b"\xff"


@effort(30)
@given(data=st.data())
def test_each_protocol_line_gets_one_answer(busy, data):
    busy.reset()
    lines = data.draw(st.lists(protocol_lines(busy), min_size=8, max_size=8))
    program, output = Program(), io.BytesIO()
    bridge = Bridge(program, busy.store, {}, output, lambda problem: None)
    assert bridge.serve(io.BytesIO(b"\n".join(lines))) == 0
    program.watches.close()
    answers = [line for line in map(orjson.loads, output.getvalue().splitlines()) if "event" not in line]
    assert [answer for answer in answers if answer.get("error", {}).get("code") == "E_INTERNAL"] == []
    assert len(answers) == len(lines)
    assert audit.damage(busy.store) == []
