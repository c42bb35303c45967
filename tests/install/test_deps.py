"""`dia deps`."""

import json
import os
from datetime import date, timedelta

import pytest

from dia_install import programs
from tests.install.scratch import write
from tests.install.test_doctor import findings
from tests.install.test_outside_commands import program


def recorded(machine, *lines):
    return write(machine.folder / "docs/deps.jsonl", "\n".join(map(json.dumps, lines)))


def states(machine, code=0):
    return {each["id"]: each["state"] for each in machine.json("deps", "list", code=code)}


def test_a_record_is_appended_and_keeps_what_dia_does_not_know(machine):
    file = recorded(machine, {"id": "node", "version": "1", "resolved": "command:node", "why": {"a": [1]}})
    before = file.read_text()
    machine.run("deps", "record", "--id", "node", "--kind", "tool", "--version", "22")
    assert file.read_text().startswith(f"{before}\n")
    assert json.loads(file.read_text().splitlines()[1]) == {
        "id": "node",
        "kind": "tool",
        "version": "22",
        "resolved": "command:node",
        "why": {"a": [1]},
        "role": "required",
        "verified_at": date.today().isoformat(),
    }
    program(machine.bin / "node", "#!/bin/sh\necho v22.3.0 >&2\n")
    (listed,) = machine.json("deps", "list")
    assert (listed["state"], listed["found_version"], listed["other_fields"]) == (
        "same",
        "22.3.0",
        {"why": {"a": [1]}},
    )


def test_lines_with_missing_or_odd_fields_are_read_and_others_named(machine):
    program(machine.bin / "tool", "#!/bin/sh\necho tool 3.10\n")
    lines = [
        {"id": "bare"},
        {"id": "old", "version": 3.1, "resolved": "command:tool", "kind": None, "verified_at": 5},
        {"id": "path", "resolved": "docs", "role": ["odd"]},
        {"kind": "nameless"},
        [],
    ]
    file = recorded(machine, *lines)
    write(file, "\ufeff" + file.read_text().replace("\n", "\r\n\r\n") + "\n{torn")
    assert states(machine) == {"bare": "unchecked", "old": "differs", "path": "present"}
    assert machine.run("deps", "list").stderr.count("was skipped") == 3


@pytest.mark.parametrize(("fields", "code"), [({}, 2), ({"role": "optional"}, 0), ({"kind": "host_cli"}, 0)])
@pytest.mark.parametrize("resolved", ["command:nothing", "no/such/path"])
def test_only_a_required_one_that_is_missing_fails(machine, fields, code, resolved):
    recorded(machine, {"id": "x", "resolved": resolved, **fields})
    assert "x is missing" in machine.run("deps", "list", code=code).stdout


def test_nothing_runs_but_a_program_on_the_path_with_version(machine):
    log = machine.folder / "log"
    for path in ("bin/tool", "local", "sub/local"):
        program(machine.folder / path, f'#!/bin/sh\necho "$0 $*" >> {log}\n')
    hostile = (
        "./local",
        "local",
        "sub/local",
        f"{machine.folder}/local",
        "sh -c ./local",
        "tool; ./local",
        "",
    )
    lines = [{"id": f"c{text}", "resolved": f"command:{text}"} for text in (*hostile, "tool")]
    recorded(machine, *lines, {"id": "path", "resolved": "local"}, {"id": "other", "resolved": "bin/tool"})
    path = f".:sub::{machine.bin}"
    machine.run("doctor", code=2, PATH=path)
    assert not log.exists()
    machine.run("deps", "list", code=2, PATH=path)
    assert log.read_text() == f"{machine.bin}/tool --version\n"


def test_a_program_that_hangs_is_ended_with_its_children(machine):
    os.mkfifo(pipe := machine.folder / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    program(machine.bin / "slow", f"#!/bin/sh\nexec 3> {pipe}\necho 1.0\n/bin/sleep 600 &\nwait\n")
    assert programs.version(str(machine.bin / "slow"), machine.env, 0.3) is None
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""
    os.close(reader)


def test_doctor_says_when_a_check_is_old(machine):
    days = {"old": 91, "recent": 90}
    recorded(
        machine, *({"id": id, "verified_at": str(date.today() - timedelta(n))} for id, n in days.items())
    )
    assert [each["problem"] for each in findings(machine, 1)] == ["Last checked over 90 days ago: old."]
    recorded(machine, {"id": "x", "verified_at": "01/02/2020"})
    assert "is no date" in findings(machine, 1)[0]["problem"]
