"""Only what the person said at a terminal passes for the person's words, and only once."""

import shutil

import orjson
import pytest

from dia.core.base.errors import DiaError
from dia.core.mail import mailbox, threads, voice
from dia.core.store.store import Store
from tests.person.support import as_person, at_terminal
from tests.support import edit_json


def say(machine, *words):
    return as_person(machine, "say", *words).value


def proven(machine, session):
    return [m["body"] for m in mailbox.inbox(machine.store, session) if voice.is_persons(machine.store, m)]


@pytest.fixture
def answer(machine):
    machine.register("api", "web")
    return say(machine, machine.ask("api", "@human", body="Delete the cache?"), "Yes")


def test_an_answer_is_proven_and_ends_the_question(machine, answer):
    assert proven(machine, "api") == ["Yes"]
    assert threads.get(machine.store, answer["reply_to"])["state"] == "replied"


def test_a_group_hears_it_with_no_quotes_needed(machine):
    machine.register("api", "web")
    assert len(say(machine, "@all", "stop", "now")) == 2
    assert proven(machine, "api") == proven(machine, "web") == ["stop now"]


@pytest.mark.parametrize(
    "change",
    [
        {"body": "Yes, and the rest"},
        {"subject": "Delete all"},
        {"reply_to": None},
        {"refs": {"path": "/"}},
        {"requires_reply": True},
        {"body": None},
        {"answers": ["m-00000000-1"]},
    ],
)
def test_an_edit_ends_the_proof(machine, answer, change):
    edit_json(machine.inbox_file("api", answer["id"]), **change)
    assert proven(machine, "api") == []


def test_a_yes_does_not_fit_a_changed_question(machine, answer):
    edit_json(machine.root / f"collab/finished/human/{answer['reply_to']}.json", body="Delete everything?")
    assert proven(machine, "api") == []


def test_a_question_that_changed_while_the_person_typed_is_not_answered(machine):
    question = machine.ask("api", "@human")
    seen = voice.wording(machine.store, threads.get(machine.store, question))
    edit_json(machine.inbox_file("human", question), body="Delete everything?")
    with pytest.raises(DiaError, match="has changed"):
        say(machine, question, "Yes", "--seen", seen)


def test_a_copy_has_no_proof(machine, answer, tmp_path):
    message = threads.get(machine.store, answer["id"])
    assert not voice.is_persons(machine.store, message | {"id": answer["id"][:-1] + "3", "seq": 3})
    assert not voice.is_persons(machine.store, message | {"to": message["to"] | {"session_id": "web"}})
    shutil.copytree(machine.root, tmp_path / "copy")
    assert not voice.is_persons(
        Store(str(tmp_path / "copy"), find_outside=lambda: machine.store.outside), message
    )


def test_it_is_spent_once(machine, answer):
    message = threads.get(machine.store, answer["id"])
    assert not voice.was_persons(machine.store, message)
    assert voice.spend(machine.store, message)
    edit_json(machine.inbox_file("api", answer["id"]), state="pending", delivered_at=None)
    assert proven(machine, "api") == []
    assert voice.was_persons(machine.store, message)


def test_a_script_and_a_peer_have_no_voice(machine):
    machine.register("api")
    machine.send("human", "api", "Yes")
    machine.send("web", "api", "Yes")
    assert proven(machine, "api") == []
    assert machine.tool("web", "say", "api", "Yes").error


@pytest.mark.parametrize(
    ("has_terminal", "env", "is_heard"),
    [(True, {}, True), (False, {}, False), (True, {"CLAUDECODE": "1"}, False)],
)
def test_it_takes_a_terminal_that_is_no_agents(machine, has_terminal, env, is_heard):
    machine.register("api")
    words = ("say", "api", "Go", "--json")
    done = at_terminal(machine, *words, env=env) if has_terminal else machine.run(*words, input="")
    assert proven(machine, "api") == (["Go"] if is_heard else [])
    assert is_heard or orjson.loads(done.stdout)["error"]["code"] == "E_NOT_PERSON"


def test_it_speaks_only_as_the_person_and_only_to_agents(machine):
    machine.register("api")
    assert say(machine, "api", "Go", "--session", "human")["from"]["session_id"] == "human"
    for words in (["api", "Go", "--session", "api"], ["@human", "Go"], ["api", " "], ["api", "x" * 70_000]):
        with pytest.raises(DiaError, match=r"E_USAGE|E_TOO_LARGE"):
            say(machine, *words)
    assert proven(machine, "api") == ["Go"]


def test_nothing_is_sent_where_the_proof_cannot_be_kept(machine):
    machine.register("api")
    (machine.home / ".local").write_text("")
    with pytest.raises(DiaError, match="E_NOT_PERSON"):
        say(machine, "api", "Go")
    assert mailbox.inbox(machine.store, "api") == []
