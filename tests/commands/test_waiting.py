import os

import orjson

from dia.core.mail import mailbox
from tests.support import eventually, ids


def waiting(machine, *words):
    process = machine.start(*words, "--session", "api", "--json")
    eventually(lambda: list(machine.root.glob("collab/waits/*")), 60)
    return process


def ending(process):
    printed = orjson.loads(process.communicate()[0])
    return process.returncode, printed


def test_wait_returns_that_answer_whatever_else_arrives(peers):
    asked, other = peers.ask("api", "web"), peers.ask("api", "docs")
    process = waiting(peers, "wait", asked)
    unrelated = [
        peers.json("docs", "reply", other, "Not this")["id"],
        peers.send("web", "api", "Nor this", "--reply-to", asked, "--kind", "notify")["id"],
    ]
    answer = peers.json("web", "reply", asked, "This")["id"]
    code, printed = ending(process)
    assert (code, printed["id"], printed["body"]) == (0, answer, "This")
    states = {message["id"]: message["state"] for message in peers.json("api", "in")}
    assert states == dict.fromkeys(unrelated, "pending") | {answer: "delivered"}


def test_wait_returns_an_answer_that_is_already_there(peers):
    asked = peers.ask("api", "web")
    answer = peers.json("web", "reply", asked, "Yes")["id"]
    peers.json("api", "close", answer)
    assert peers.json("api", "wait", asked, "--timeout", "0")["id"] == answer


def test_out_can_wait(peers):
    process = waiting(peers, "out", "--to", "web", "--subject", "S", "Well?", "--wait", "1m")
    peers.json("web", "reply", mailbox.inbox(peers.store, "web")[0]["id"], "Yes")
    code, printed = ending(process)
    assert (code, printed["body"]) == (0, "Yes")


def test_wait_exits_5_when_the_question_is_closed(peers):
    asked = peers.ask("api", "web")
    process = waiting(peers, "wait", asked)
    peers.json("web", "close", asked)
    code, printed = ending(process)
    assert (code, printed["error"]["code"]) == (5, "E_NO_ANSWER")


def test_wait_exits_5_when_the_recipient_ends(peers):
    lock = peers.host("hosted")
    process = waiting(peers, "wait", peers.ask("api", "hosted"))
    os.close(lock)
    code, printed = ending(process)
    assert (code, printed["error"]["code"]) == (5, "E_NO_ANSWER")


def test_wait_exits_4_when_time_runs_out(peers):
    done = peers.run("wait", peers.ask("api", "web"), "--timeout", "0.1s", "--session", "api")
    assert (done.returncode, done.stderr.partition(":")[0]) == (4, "E_TIMEOUT")
    assert peers.outcome("api", "wait", "--timeout", "0") == "E_TIMEOUT"
    assert peers.outcome("api", "wait", "m-00000000-1") == "E_NOT_FOUND"


def test_wait_with_no_id_returns_only_new_mail(peers):
    peers.send("web", "api", "Old")
    peers.json("api", "in")
    process = waiting(peers, "wait")
    new = peers.send("web", "api", "New")["id"]
    code, printed = ending(process)
    assert (code, ids(printed)) == (0, [new])


def test_watch_prints_a_line_for_each_message_and_marks_none(peers):
    with peers.start("watch", "--json", "--session", "api") as process:
        try:
            for body in ("One", "Two"):
                peers.send("web", "api", body)
                assert orjson.loads(process.stdout.readline())["body"] == body
        finally:
            process.kill()
    assert [message["state"] for message in peers.json("api", "in")] == ["pending", "pending"]
