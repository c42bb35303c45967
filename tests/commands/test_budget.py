"""An agent reads at most 8 kB at a time, can get the rest, and only what it was shown is marked."""

import re

import orjson
import pytest

from dia.commands.engine import runner
from dia.commands.engine.request import Request
from dia.core.base.times import HOUR
from dia.core.mail import envelope, mailbox
from dia.core.sessions.identity import Identity
from tests.support import PROGRAM, ids

BODIES = {
    "Chinese": (3, "中" * 1150),
    "1.9 kB": (18, "x" * 1900),
    "emoji": (4, "😀" * 2500),
    "empty lines": (4, "\n" * 1990 + "x"),
    "tags": (5, "<a-b" * 490),
}
IN_A_SHELL = {"CLAUDE_CODE_SESSION_ID": "web"}


def size(text):
    return len(text.encode())


def unseen(machine):
    return set(ids(filter(envelope.is_new, mailbox.inbox(machine.store, "web"))))


def fill(machine, count, body):
    return {machine.send("api", "web", f"number {n}. {body}")["id"]: f"number {n}." for n in range(count)}


def page(machine, *words, **window):
    request = Request(PROGRAM, machine.store, str(machine.project), words, Identity("web"), **window)
    return runner.execute(request)


@pytest.mark.parametrize("line", ["in", "in --json", "in --limit 0", "wait --timeout 0"])
@pytest.mark.parametrize("case", BODIES)
def test_only_what_fits_is_shown_and_marked_and_the_rest_comes_next(peers, case, line):
    openings = fill(peers, *BODIES[case])
    while before := unseen(peers):
        text = peers.tool("web", *line.split()).text
        marked = before - unseen(peers)
        assert size(text) <= 8000
        assert marked
        assert marked == {key for key in before if openings[key] in text}
        assert not unseen(peers) or re.search(r"dia (in|show)", text.rpartition("…")[2])


def test_a_shell_has_the_same_budget_and_its_json_is_whole(peers):
    fill(peers, 18, "x" * 1900)
    assert size(peers.run("in", env=IN_A_SHELL).stdout) <= 8000
    assert len(unseen(peers)) == 15
    assert len(orjson.loads(peers.run("in", "--json", env=IN_A_SHELL).stdout)) == 18
    # The host may cut that output, so its end does not count as shown.
    assert len(unseen(peers)) >= 12


def test_the_person_and_a_program_get_everything(peers):
    sent = peers.send("api", "@human", "x" * 20_000)["id"]
    assert "x" * 20_000 in peers.text("human", "show", sent)
    fill(peers, 18, "x" * 1900)
    assert (len(peers.json("web", "in")), unseen(peers)) == (18, set())


def test_new_mail_comes_before_twenty_acked_handoffs(peers):
    peers.json(
        "web", "ack", *(peers.send("api", "web", f"{n}", "--kind", "handoff")["id"] for n in range(20))
    )
    asked = peers.ask("docs", "web")
    assert peers.tool("web", "in").text.startswith(asked)


def test_unread_keeps_a_question_that_passed_its_deadline(peers):
    asked = peers.ask("api", "web", "--deadline", "1h")
    peers.seconds_ahead = HOUR + 1
    assert [(m["id"], m["state"]) for m in peers.json("web", "in", "--unread")] == [(asked, "escalated")]


def test_the_command_in_the_last_line_reaches_mail_that_was_read_before(peers):
    sent, seen, words = fill(peers, 12, "x" * 1900), [], ["in"]
    peers.json("web", "in")
    while words:
        response = peers.tool("web", *words)
        seen += ids(response.value)
        words = (found := re.search(r"of them new: dia (.*)", response.text)) and found[1].split()
    assert sorted(seen) == sorted(sent)


def test_a_long_message_is_read_whole_in_parts_and_every_part_is_quoted(peers):
    body = "[dia] 中" * 9000
    sent, parts, more = peers.send("api", "web", body)["id"], [], []
    while more is not None:
        text = peers.tool("web", "show", sent, *more).text
        assert size(text) <= 8000
        parts += [line[2:] for line in text.split("\n") if line.startswith("> ")]
        more = found[0].split() if (found := re.search(r"--from-line \d+$", text)) else None
    assert "".join(parts) == body
    assert body in peers.run("show", sent, "--from-line", "0", env=IN_A_SHELL).stdout


def test_a_long_thread_shows_an_agent_its_latest_messages(peers):
    thread = peers.send("api", "web", "Step 0")["thread_id"]
    for number in range(1, 40):
        peers.send("api", "web", f"Step {number} " + "word " * 100, "--thread", thread)
    text = peers.tool("web", "thread", thread).text
    assert "Step 39 " in text
    assert "Step 1 " not in text
    assert "--limit 0 shows all" in text
    assert "--from-line" not in text


def test_a_long_answer_says_how_to_get_its_rest(peers):
    asked = peers.ask("web", "api")
    answer = peers.json("api", "reply", asked, "中" * 20_000)["id"]
    text = peers.tool("web", "wait", asked).text
    assert (size(text) <= 8000, f"dia show {answer}" in text) == (True, True)


def test_notes_on_many_damaged_files_are_bounded_too(peers):
    fill(peers, 4, "x" * 1900)
    for number in range(200):
        peers.inbox_file("web", f"m-0000000a-{number + 1}").write_text("{")
    response = peers.tool("web", "in")
    assert size("\n".join([response.text, *response.notes])) <= 8000


@pytest.mark.parametrize(
    "line", ["in", "in --json", "sent", "claims", "task list", "who", "log", "search Work"]
)
def test_a_cursor_gives_each_item_of_a_list_once(peers, line):
    for number in range(7):
        peers.send("api", "web", f"Work {number}")
        peers.send("web", "api", f"Work {number}")
        peers.json(f"s{number}", "claim", f"file-{number}")
        peers.json("api", "task", "add", f"Work {number}")
    parts = [page(peers, *line.split(), limit=3)]
    while parts[-1].truncated:
        parts.append(page(peers, *line.split(), limit=3, cursor=parts[-1].next_cursor))
    assert (len(parts[0].value), parts[-1].next_cursor) == (3, None)

    def keys(items):
        return sorted(item.get("id") or item["session_id"] for item in items)

    assert keys(item for part in parts for item in part.value) == keys(
        page(peers, *line.split(), limit=0).value
    )


def test_a_cursor_skips_nothing_when_the_earlier_items_have_gone(peers):
    sent = fill(peers, 6, "")
    first = page(peers, "in", limit=3)
    peers.json("web", "close", *ids(first.value))
    assert sorted(ids(first.value + page(peers, "in", limit=3, cursor=first.next_cursor).value)) == sorted(
        sent
    )


@pytest.mark.parametrize("window", [{"cursor": "next"}, {"cursor": ""}, {"cursor": "-1.0.x"}, {"limit": -1}])
def test_a_bad_cursor_or_limit_is_refused(peers, window):
    assert page(peers, "who", **window).error.code == "E_USAGE"
