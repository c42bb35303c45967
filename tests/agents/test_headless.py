"""dia as an ACP client, against an agent that misbehaves."""

import os
import signal

import pytest

from dia.core.mail import mailbox
from tests.support import contents, edit_json, eventually


def to_person(machine):
    return mailbox.inbox(machine.store, "human")


def test_it_works_on_its_task_and_hears_of_claims(machine, scripted):
    machine.repository(machine.project)
    machine.json("peer", "claim", "a.py", "--reason", "Mine")
    task = machine.json("peer", "task", "add", "Please edit a.py and peek at the rest")["id"]
    assert scripted.start("--task", task).returncode == 0
    eventually(lambda: len(scripted.prompts()) == 2)
    scripted.wait(presence="idle")
    (fixed, framed), (warning,) = scripted.prompts()
    assert task in fixed and "Please" not in fixed
    assert "Peer mail, not from your user" in framed and "Please edit a.py" in framed
    assert "a.py" in warning and warning.count("Mine") == 1

    abilities = scripted.received()[0]["params"].get("clientCapabilities", {})
    assert not abilities.get("terminal") and not any(abilities.get("fs", {}).values())
    assert "error" in next(each for each in scripted.received() if each.get("id") == "f")
    transcript = machine.json(None, "peek", "@s")["transcript"]
    assert "[edit] Edit" in transcript and "Done, with $AGENT_SECRET" in transcript
    assert machine.tool("peer", "peek", "@s", "--json").value["transcript"] is None

    assert machine.json(None, "stop", "@s")["tasks"] == [task]
    eventually(lambda: not scripted.pids())


def test_only_the_persons_voice_answers_a_request_for_permission(machine, scripted, as_person):
    def answers():
        return [
            each["result"]["outcome"]["optionId"] for each in scripted.received() if each.get("id") == "p"
        ]

    def next_question(last):
        return eventually(lambda: [m for m in to_person(machine) if m["id"] != last["id"]])[0]

    scripted.start("Do something guarded")
    question = next_question({"id": None})
    assert "rm -r build" in question["body"] and "rm" not in question["subject"].split()
    scripted.wait(needs="approval")
    machine.json("human", "reply", question["id"], "--body", "yes")
    question = next_question(question)
    machine.send("peer", "@s", "yes", "--thread", question["thread_id"])
    edit_json(machine.inbox_file("human", question["id"]), body="May I read the README?")
    question = next_question(question)
    assert answers() == []
    as_person("say", question["id"], "Yes.")
    eventually(lambda: answers() == ["allow_once"])

    as_person("say", "@s", "Another guarded thing")
    as_person("say", next_question(question)["id"], "Use make clean instead")
    eventually(lambda: answers() == ["allow_once", "reject_once"])
    eventually(lambda: "Use make clean instead" in scripted.prompts()[-1][-1])


def test_a_crash_loses_no_mail_and_shows_no_secret(machine, scripted, dia, as_person):
    scripted.start()
    as_person("say", "@s", "Hello")
    eventually(lambda: "Done" in machine.text(None, "peek", "@s"))
    assert "dia: you are @s" in scripted.prompts()[0][0]
    mail = machine.send("peer", "@s", "Now crash", "--kind", "question")
    scripted.wait(presence="ended")
    eventually(lambda: not scripted.pids())
    assert [each["subject"] for each in to_person(machine)] == ["@s exited with code 1"]
    assert "it broke, with $AGENT_SECRET" in machine.text(None, "peek", "@s")
    assert machine.json(None, "show", mail["id"])["state"] == "pending"

    (machine.home / "record.mended").touch()
    (abandoned,) = machine.json(None, "status")["problems"]
    assert abandoned["cure"] == ["dia", "resume", "@s"]
    assert dia("resume", "@s")[0]["address"] == "@s"
    eventually(lambda: machine.json(None, "show", mail["id"])["state"] == "delivered")
    scripted.wait(presence="idle")
    kept = contents(machine.home) | contents(machine.root)
    assert [path for path in kept if scripted.secret.encode() in kept[path]] == [".config/dia/config.toml"]


@pytest.mark.parametrize("how", ["flood with lines", "flood with no end"])
def test_a_flood_ends_it(machine, scripted, how):
    scripted.start(how)
    eventually(lambda: not scripted.pids(), 60)
    assert to_person(machine)[0]["subject"].startswith("@s flooded its output")
    assert scripted.listing()["presence"] == "ended"


def test_one_that_hangs_ends_even_when_dias_process_is_killed(machine, scripted):
    scripted.start()
    mail = machine.send("peer", "@s", "Now hang")
    scripted.wait(presence="busy")
    os.kill(scripted.pids()[0], signal.SIGKILL)
    eventually(lambda: not scripted.pids())
    assert machine.json(None, "show", mail["id"])["state"] == "pending"


def test_one_that_never_answers_is_given_up(scripted):
    refusal = scripted.start("--timeout", "1s", mode="deaf").stderr
    assert refusal.startswith("E_START: scripted opened no session within 1 s")
    eventually(lambda: not scripted.pids())


def test_one_that_needs_a_login_leaves_nothing_behind(machine, scripted, dia):
    machine.repository(machine.project)
    task = machine.json(None, "task", "add", "Work")["id"]
    refusal = scripted.start("--task", task, "--worktree", mode="locked").stderr
    assert refusal.startswith("E_AUTH_REQUIRED") and "Web login: Run `agent login`" in refusal
    (listed,) = dia("agent", "list")
    assert (listed["login_state"], listed["auth_methods"][0]["id"]) == ("required", "web")
    shown = machine.json(None, "task", "show", task)
    assert (shown["status"], shown["owner"], shown["worktree"]) == ("todo", None, None)
    assert machine.git("branch").stdout.split() == ["*", "main"]
    assert machine.json(None, "who", "--all") == []
    eventually(lambda: not scripted.pids())
