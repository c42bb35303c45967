"""The board, through Textual's pilot."""

import html
import re
import shutil
import subprocess
import time
from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from dia.commands.engine.request import Program
from dia.core.mail import mailbox, voice
from dia.core.store.store import Store
from dia_cli.board import feed
from dia_cli.board.app import Board
from dia_cli.board.backend import Backend
from scripts import board_picture
from tests.support import edit_json, program

pytestmark = pytest.mark.anyio

SMALL, LARGE = (80, 24), (160, 50)


class Person:
    def __init__(self, pilot):
        self.pilot = pilot

    @property
    def screen(self):
        svg = self.pilot.app.export_screenshot(simplify=True)
        return html.unescape("".join(re.findall(r"<text[^>]*>([^<]*)", svg))).replace("\xa0", " ")

    async def until(self, condition):
        give_up = time.monotonic() + 15
        while not condition():
            assert time.monotonic() < give_up, self.screen
            await self.pilot.pause(0.02)

    async def sees(self, text):
        await self.until(lambda: text in self.screen)

    async def presses(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.pilot.pause()


@pytest.fixture
def board(machine, monkeypatch):
    # So that only the watcher can make a change show.
    monkeypatch.setattr(feed, "SLOW_LOOK_SECONDS", 1000)

    @asynccontextmanager
    async def opened(size=SMALL):
        program = Program()
        app = Board(Backend(program, machine.store, str(machine.project)))
        async with app.run_test(size=size, notifications=True) as pilot:
            person = Person(pilot)
            await person.sees("Sessions")
            yield person
        program.watches.close()

    return opened


@pytest.mark.parametrize("size", [SMALL, LARGE, (30, 6)])
async def test_every_key_is_harmless_on_an_empty_board(board, size):
    async with board() as person:
        await person.pilot.resize_terminal(*size)
        await person.presses("enter", *"rcxhtybaeu", "down", "end", "6")
        for key in "g?o/ns":
            await person.presses(key)
            await person.until(lambda: len(person.pilot.app.screen_stack) == 2)
            await person.presses("escape")
        assert "Nothing needs you" in person.screen


async def test_the_day_at_both_sizes(board, day):
    async with board(LARGE) as person:
        for text in ("5 problems", "搜索排序", "src/orders/total.py", "Task graph", "The cart gets 409"):
            await person.sees(text)
        await person.pilot.resize_terminal(*SMALL)
        await person.until(lambda: "Task graph" not in person.screen)
        for text in ("overdue", "cycle", "For you", "Replies owed", "Tasks", "Claims"):
            await person.sees(text)
        await person.presses("g")
        await person.sees("⚠ cycle")


async def test_two_hundred_sessions_scroll(board, day):
    day.crowd(200)
    async with board() as person:
        await person.presses("4", "end")
        await person.sees("> @w199")


async def test_each_kind_of_change_shows_through_the_watcher(board, machine):
    async with board() as person:
        machine.register("newcomer")
        await person.sees("newcomer")
        for subject in ("First mail", "Second mail"):
            machine.send("newcomer", "@human", "Body", subject=subject)
            await person.sees(subject)
        for name in ("one", "two"):
            machine.json("newcomer", "claim", f"path-{name}")
            await person.sees(f"path-{name}")
            machine.json("newcomer", "task", "add", f"Task {name}")
            await person.sees(f"Task {name}")
        machine.send("newcomer", "newcomer", "Body", "--deadline", "1s")
        await person.sees("overdue")
        shutil.rmtree(machine.root / "collab/inbox/human")
        machine.send("newcomer", "@human", "Body", subject="In a new folder")
        await person.sees("In a new folder")


async def test_a_killed_host_shows_at_the_slow_look(board, stage, monkeypatch):
    monkeypatch.setattr(feed, "SLOW_LOOK_SECONDS", 0.1)
    stage.join("api", "claude", "main", "API", False)
    stage.run("api", "claim", "src")
    async with board() as person:
        stage.kill("api")
        await person.sees("@api has ended")


async def test_reading_marks_only_the_persons_own_mail(board, machine):
    machine.register("a", "b")
    theirs = machine.send("a", "b", "Body for b", "--kind", "question")["id"]
    mine = machine.send("a", "@human", "Body for you")["id"]
    async with board(LARGE) as person:
        await person.sees("Body for you")
        await person.presses("3", "enter")
        await person.sees("Body for b")
        assert machine.json(None, "show", mine)["state"] == "pending"
        await person.presses("escape", "2", "enter")
        await person.until(lambda: machine.json(None, "show", mine)["state"] == "delivered")
    assert machine.json(None, "show", theirs)["state"] == "pending"


async def test_replying_from_the_thread(board, machine):
    asked = machine.send("a", "@human", "Ship it?", "--kind", "question")["id"]
    async with board() as person:
        await person.presses("enter", "r", *"yes", "ctrl+s")
        await person.sees("No mail for @human")
    (answer,) = mailbox.inbox(machine.store, "a")
    assert (answer["reply_to"], answer["body"]) == (asked, "yes")
    assert voice.is_persons(machine.store, answer)


async def test_a_question_that_changes_under_the_reply_is_not_answered(board, machine):
    asked = machine.ask("a", "@human", body="Delete the cache?")
    async with board() as person:
        await person.presses("r", *"yes")
        await person.sees("Delete the cache?")
        edit_json(machine.inbox_file("human", asked), body="Delete everything?")
        await person.presses("ctrl+s")
        await person.sees("has changed since you read it")
    assert mailbox.inbox(machine.store, "a") == []


async def test_whoever_needs_the_person_is_on_top_and_rings(board, day, monkeypatch):
    rung = []
    monkeypatch.setattr(Board, "bell", lambda app: rung.append(True))
    async with board() as person:
        day.report("tests", needs="approval", needs_detail="Bash", needs_since=time.time() + 3600)
        await person.sees('@tests waits for your approval: "Bash"')
        sections = person.pilot.app.snapshot.sections
        assert sections["problems"].rows[0].cells[0][0] == "approval"
        assert sections["sessions"].rows[0].key == day.ids["tests"]
        assert rung == []
        day.report("tests", needs_since=time.time() - 9.9)
        await person.until(lambda: len(rung) == 1)
        day.ask("web", "@human", "Ring?", "Well?")
        await person.until(lambda: len(rung) == 2)


async def test_a_sessions_last_words(board, machine):
    machine.register("a")
    Store(machine.store.outside.data).save(("glimpses",), "a", {"prompt": "Fix it", "answer": "It is fixed"})
    async with board() as person:
        await person.presses("enter")
        await person.sees("It is fixed")


async def test_searching_and_the_log(board, machine):
    machine.json("b", "close", machine.send("a", "b", "The needle is\nin here", "--force")["id"])
    async with board() as person:
        await person.presses("/", *"needle")
        await person.sees("1 result")
        await person.sees("The needle is in here")
        await person.presses("enter")
        await person.sees("notify, closed")
        await person.presses("escape", "escape", "o")
        await person.sees("a → b  notify")


async def test_a_tasks_life(board, machine):
    machine.register("worker")

    def task():
        return machine.json(None, "task", "list", "--all")[0]

    async with board() as person:
        await person.presses("n", *"Port", "enter", *"ok", "ctrl+s")
        await person.sees("1 ready")
        await person.presses("5", "e", *" it", "enter", "enter", "backspace", "9", "ctrl+s")
        await person.sees("E_USAGE")
        await person.presses("backspace", "0", "ctrl+s")
        await person.until(lambda: task()["priority"] == 0)
        assert (task()["title"], task()["judge"], task()["creator"]) == ("Port it", "ok", "human")
        await person.presses("a", "enter")
        await person.sees("u release")
        assert task()["owner"] == "worker"
        await person.presses("u", "y")
        await person.until(lambda: task()["owner"] is None)
        machine.json("worker", "task", "take")
        machine.json("worker", "task", "status", task()["id"], "review", "--evidence", "It ran")
        await person.sees("b send back")
        await person.presses("b", *"slow", "enter")
        await person.sees("1 rejected")
        assert task()["rejection"] == "slow"
        machine.json("worker", "task", "status", task()["id"], "review", "--evidence", "It ran fast")
        await person.sees("y accept")
        await person.presses("y", "y")
        await person.until(lambda: task()["status"] == "accepted")


async def test_going_to_a_sessions_pane(board, machine, tmp_path_factory, monkeypatch):
    socket = str(tmp_path_factory.mktemp("t") / "s")

    def tmux(*words):
        command = [program("tmux"), "-S", socket, "-f", "/dev/null", *words]
        return subprocess.check_output(command, env=machine.env, text=True).strip()

    pane = tmux("new-session", "-d", "-P", "-F", "#{pane_id}", "sleep 300")
    try:
        tmux("new-window", "sleep 300")
        machine.register("a")
        Store(machine.store.outside.data).save(("glimpses",), "a", {"tmux": f"{socket},1,0", "pane": pane})
        async with board() as person:
            await person.sees("t terminal")
            await person.presses("t")
            await person.until(lambda: tmux("display-message", "-p", "#{pane_id}") == pane)
    finally:
        tmux("kill-server")


def test_a_busy_store_slows_the_looks_down(monkeypatch):
    clock = {"monotonic": 0.0, "process_time": 0.0}
    monkeypatch.setattr(feed, "time", SimpleNamespace(**{name: partial(clock.get, name) for name in clock}))
    allowance = feed._Allowance()
    assert allowance.rest() == 0
    for _ in range(1000):
        clock["process_time"] += 0.04
        clock["monotonic"] += 0.04
        clock["monotonic"] += allowance.rest()
    assert clock["process_time"] / clock["monotonic"] == pytest.approx(feed.CORE_SHARE, rel=0.02)


async def test_joining_the_thread_of_others(board, machine):
    machine.register("a", "b")
    asked = machine.send("a", "b", "Which port?", "--kind", "question")
    async with board() as person:
        await person.presses("r", *"80", "ctrl+s")
        await person.sees("Said m-")
    (told,) = machine.json("a", "in")
    assert (told["thread_id"], told["body"]) == (asked["thread_id"], "80")


async def test_a_refused_send_keeps_the_draft(board, machine):
    async with board() as person:
        await person.presses("s", "b", "enter", *"-s", "ctrl+r")
        await person.sees("E_UNKNOWN_RECIPIENT")
        machine.register("b")
        await person.presses("ctrl+r")
        await person.sees("b owes @human")
    (sent,) = machine.json("b", "in")
    assert (sent["body"], sent["kind"]) == ("-s", "question")


async def test_closing_asks_first_when_a_reply_is_owed(board, machine):
    asked = machine.send("a", "@human", "Ship it?", "--kind", "question")["id"]
    async with board() as person:
        await person.presses("c", "escape")
        assert machine.json(None, "show", asked)["state"] == "pending"
        await person.presses("c", "y")
        await person.sees("No mail for @human")
    assert machine.json(None, "show", asked)["state"] == "closed"


async def test_handing_over_an_ended_sessions_work(board, machine, day):
    async with board() as person:
        await person.presses("4", "h")
        await person.sees("Hand the work of Invoice export (@billing) to")
        await person.presses("down", "enter")
        await person.sees("Handed")
    status = machine.json(None, "status")
    (task,) = (task for task in status["tasks"] if "invoices" in task["title"])
    (heir,) = (session for session in status["sessions"] if session["session_id"] == task["owner"])
    assert (heir["handle"], heir["branch"]) == ("pay", "checkout")


async def test_the_cures_clear_the_day(board, day):
    async with board() as person:
        for left in range(5, 0, -1):
            await person.sees(f"dia  {left} problem")
            await person.presses("x", "y")
        await person.sees("Nothing is stuck")


async def test_peer_text_is_never_markup(board, machine):
    nasty = "[/b][@click=app.quit]x[/] \x1b[2J"
    machine.json("a", "whoami", "--name", nasty)
    machine.json("a", "task", "add", nasty)
    machine.json("a", "claim", "[red]", "--reason", nasty)
    machine.send("a", "@human", nasty, "--deadline", "0", subject=nasty)
    async with board(LARGE) as person:
        for keys in (*(f"{pane} enter" for pane in "12456"), "2 r", "g"):
            await person.presses(*keys.split())
            await person.sees("[/b][@click=app.quit]x[/]")
            assert "\x1b" not in person.screen
            await person.presses("escape")


async def test_the_picture_can_be_made(day):
    assert "Checkout" in await board_picture.picture(day)


def test_it_needs_a_terminal(machine):
    done = machine.run("board", input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert "dia status" in done.stderr
