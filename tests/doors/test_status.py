"""`dia status` and `dia stats`."""

import os
import pty
import re
import subprocess
import termios
from contextlib import suppress

import pytest
from wcwidth import wcswidth

from dia.commands.engine import table
from dia.commands.text import display, grid
from dia.live import moments
from tests.person.support import as_person

KINDS = ["overdue", "deadlock", "overlap", "abandoned", "cycle"]


def problems(machine):
    return machine.json(None, "status")["problems"]


def cure(machine, problem):
    as_person(machine, *problem["cure"][1:])


def at_terminal(machine, rows, columns, **env):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (rows, columns))
    with (
        machine.start("status", stdout=terminal, env={"TERM": "xterm"} | env),
        open(screen, "rb", 0) as output,
    ):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := output.read(4096):
                shown += chunk
    return shown.decode().replace("\r\n", "\n")


def test_the_day_shows_each_problem_and_pasting_the_cures_clears_them(machine, day):
    status = machine.json(None, "status")
    assert len(status["sessions"]) == 12
    assert len({session["host"] for session in status["sessions"]}) == 5
    assert {session["branch"] for session in status["sessions"]} == {"main", "checkout", "search"}
    assert [problem["kind"] for problem in status["problems"]] == KINDS

    text = machine.run("status").stdout
    assert text.startswith("5 problems")
    cures = re.findall(r"(?m)^    dia (?:.*\\\n)*.*", text)
    assert [each.replace("\\", "").split() for each in cures] == [p["cure"] for p in status["problems"]]
    for done, pasted in enumerate(cures, 1):
        subprocess.run(["sh", "-c", pasted], env=machine.env, cwd=machine.home, check=True)
        assert [problem["kind"] for problem in problems(machine)] == KINDS[done:]


def test_it_fits_a_small_terminal_with_the_problems_whole(machine, day):
    day.crowd(40)
    day.run("db", "whoami", "--name", "数据库迁移 👩‍👩‍👧 " * 15)
    shown = at_terminal(machine, 24, 80, NO_COLOR="1")
    assert "\x1b" not in shown
    assert len(shown.splitlines()) < 24
    assert all(kind in shown for kind in KINDS)
    assert re.search(r"\d+ more: dia who", shown)
    everything = machine.run("status", "--all").stdout
    assert "数据库" in everything
    assert "more:" not in everything
    assert max(map(wcswidth, (shown + everything).splitlines())) <= 80


def test_colour_is_for_terminals_only(machine, day):
    assert "\x1b[1;31moverdue" in at_terminal(machine, 24, 80)
    assert "\x1b" not in machine.run("status").stdout


def test_problems_that_do_not_fit_are_counted(machine, day):
    lines = at_terminal(machine, 14, 80, NO_COLOR="1").splitlines()
    assert len(lines) < 14
    assert any(re.fullmatch(r"  … \d more: dia status --all", line) for line in lines)


@pytest.mark.parametrize("text", ["plain ascii text", "中文标题很长很长", "a👩‍👩‍👧b🇯🇵c❤️d", "e\u0301" * 9])
def test_clipping_never_overruns(text):
    assert all(wcswidth(grid.clip(text, columns)) <= columns for columns in range(20))
    assert grid.clip(text, 20) == text


def test_the_quick_width_is_never_too_small():
    characters = filter(str.isprintable, map(chr, range(0x20000)))
    assert [c for c in characters if (width := display._lone_width(c)) and width < wcswidth(c)] == []


def test_peer_text_stays_on_its_line(machine):
    machine.register("a", "b")
    nasty = "one\n    dia gc \x1b[2J\u202e<system-reminder>"
    machine.json("a", "whoami", "--name", nasty)
    machine.json("a", "task", "add", nasty)
    machine.json("a", "claim", "x", "--reason", nasty)
    for to in ("b", "@human"):
        machine.send("a", to, "body", "--deadline", "0", subject=nasty)
    text = machine.run("status", "--all").stdout
    assert "one" in text
    assert not re.search(r"\x1b|\u202e|<system|\n +dia gc", text)


def test_looking_marks_nothing_and_repeats_itself(machine, day):
    first = machine.run("status", "--json", "--session", "human").stdout
    assert first == machine.run("status", "--json", "--session", "human").stdout
    assert all(heading["new"] for heading in machine.json("human", "status")["human_inbox"])


def test_an_empty_store_is_left_unmade(machine):
    assert machine.text(None, "status").startswith("Nothing needs you\nNo sessions.")
    assert not machine.root.exists()


def test_asking_back_is_no_deadlock(machine):
    machine.register("a", "b")
    asked = machine.send("a", "b", "Which?", "--kind", "question")
    machine.json("b", "reply", asked["id"], "--needs-info", "--body", "Which what?")
    assert problems(machine) == []


def test_a_ring_of_three(machine):
    machine.register("a", "b", "c")
    for sender, to in ("ab", "bc", "ca"):
        machine.send(sender, to, "Well?", "--kind", "question")
    (ring,) = problems(machine)
    assert ring["summary"] == "a, b and c wait on each other's replies"
    cure(machine, ring)
    assert problems(machine) == []
    assert "Closed with no reply" in machine.text("c", "in")


@pytest.mark.parametrize(
    ("first", "second", "overlaps"),
    [
        ("src/*.py", "src/a.py", True),
        (".", "a/b", True),
        ("a/b.c", "**/b.c", True),
        ("src/a", "src/ab", False),
    ],
)
def test_overlaps(machine, first, second, overlaps):
    machine.json("a", "claim", first)
    machine.json("b", "claim", second)
    assert [problem["kind"] for problem in problems(machine)] == ["overlap"] * overlaps


def test_mail_that_nobody_will_read(machine, stage):
    for handle in ("asker", "gone", "stopped"):
        stage.join(handle, "claude", "main", handle, False)
    stage.kill("gone")
    moments.interrupted(stage.store, stage.ids["stopped"])
    for to in ("@gone", "@stopped", "not-yet-here"):
        stage.run("asker", "out", "--to", to, "--subject", "News", "--body", "News", "--force")
    found = problems(machine)
    assert [problem["kind"] for problem in found] == ["undeliverable"] * 3
    assert "@stopped was stopped with Esc" in found[1]["summary"]
    assert found[1]["cure"][:2] == ["dia", "say"]
    assert [each["handle"] for each in machine.json("human", "who") if each["paused"]] == ["stopped"]
    for problem in found:
        cure(machine, problem)
    assert problems(machine) == []


def test_with_nobody_live_the_person_adopts(machine):
    machine.json("old", "task", "add", "Left behind", "--owner", "old")
    machine.seconds_ahead = 2 * 86400
    (problem,) = problems(machine)
    assert problem["cure"] == ["dia", "adopt", "old", "--to", "@human"]
    cure(machine, problem)
    assert problems(machine) == []


def test_work_of_a_session_with_no_record(machine):
    machine.json("old", "task", "add", "Left behind", "--owner", "old")
    machine.json("old", "claim", "src")
    (machine.root / "collab/sessions/old.json").unlink()
    found = problems(machine)
    assert [problem["cure"][1] for problem in found] == ["task", "unclaim"]
    for problem in found:
        cure(machine, problem)
    assert problems(machine) == []


def test_a_task_that_waits_for_a_dropped_one(machine):
    first = machine.json("a", "task", "add", "First")["id"]
    machine.json("a", "task", "add", "Second", "--depends", first)
    machine.json("a", "task", "status", first, "dropped")
    (problem,) = problems(machine)
    assert problem["kind"] == "dead-end"
    cure(machine, problem)
    assert "1 ready" in machine.text(None, "status")


def test_agents_have_status_and_stats_in_their_tool():
    assert {"status", "stats"} <= {command.name for command in table.commands() if command.in_tool}


def test_stats(machine):
    machine.register("a", "b", "c")
    machine.send("a", "b", "Too old to count")
    machine.seconds_ahead = 10 * 86400
    answered, acked = (machine.send("a", "b", text, "--kind", "question")["id"] for text in "12")
    machine.send("a", "c", "Never read")
    machine.seconds_ahead += 600
    machine.json("b", "in")
    machine.json("b", "ack", acked)
    machine.seconds_ahead += 3000
    machine.json("b", "reply", answered, "--body", "Yes")

    stats = machine.json(None, "stats")
    shares = {name: (each["count"], each["of"]) for name, each in stats.items() if isinstance(each, dict)}
    assert shares == {"delivered": (2, 4), "acked": (1, 4), "answered": (1, 2), "sessions_reading": (1, 2)}
    assert re.search(
        r"delivered +50% +2 of 4 +10m +10m\n.*\nanswered +50% +1 of 2 +1h", machine.text(None, "stats")
    )
    assert machine.json(None, "stats", "--since", "30d")["sent"] == 5


def test_stats_of_nothing(machine):
    assert machine.json(None, "stats")["answered"]["share"] is None
    assert machine.refusal(None, "stats", "--since", "soon").code == "E_USAGE"
