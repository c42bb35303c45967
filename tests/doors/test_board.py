"""The board, through Textual's pilot."""

import html
import re
import shutil
import time
from contextlib import asynccontextmanager

import pytest

from dia.commands.engine.request import Program
from dia_cli.board import feed
from dia_cli.board.app import Board
from dia_cli.board.desk import Desk
from scripts import board_picture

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
        give_up = time.monotonic() + 20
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
        app = Board(Desk(program, machine.store, str(machine.project)))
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
        await person.presses("enter", "r", "c", "x", "h", "down", "end", "6", "g", "escape")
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
    assert machine.json("a", "wait", asked)["body"] == "yes"


async def test_joining_the_thread_of_others(board, machine):
    machine.register("a", "b")
    asked = machine.send("a", "b", "Which port?", "--kind", "question")
    async with board() as person:
        await person.presses("r", *"80", "ctrl+s")
        await person.sees("Sent m-")
    (told,) = machine.json("a", "in")
    assert (told["thread_id"], told["body"]) == (asked["thread_id"], "80")


async def test_a_refused_send_keeps_the_draft(board, machine):
    async with board() as person:
        await person.presses("s", "b", "enter", *"-s", "enter", "-", "ctrl+r")
        await person.sees("E_UNKNOWN_RECIPIENT")
        machine.register("b")
        await person.presses("ctrl+r")
        await person.sees("b owes @human")
    (sent,) = machine.json("b", "in")
    assert (sent["subject"], sent["body"], sent["kind"]) == ("-s", "-", "question")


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
        await person.sees("Adopted")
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
            await person.sees("[/b][@click=app.quit]x[/] \ufffd[2J")
            await person.presses("escape")


async def test_the_picture_can_be_made(day):
    assert "Checkout" in await board_picture.picture(day)


def test_it_needs_a_terminal(machine):
    done = machine.run("board", input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert "dia status" in done.stderr
