import os

import orjson
import pytest

from dia.core.base.times import DAY
from dia.core.sessions import identity, presence
from tests.support import contents

LONG_ID = "ses_0123456789abcdefghijklmnop"


def whoami(machine, *flags, **env):
    value = orjson.loads(machine.run("whoami", "--json", *flags, env=env).stdout)
    return value.get("session_id") or value["error"]["code"]


def test_two_sessions_leave_exactly_two_records(machine):
    assert [whoami(machine, DIA_SESSION_ID=name) for name in ("api", "web", "api")] == ["api", "web", "api"]
    assert sorted(os.listdir(machine.root / "collab/sessions")) == ["api.json", "web.json"]


def test_a_record_has_every_field(machine):
    machine.repository(machine.project, "https://example.invalid/acme/app.git")
    record = orjson.loads(machine.run("whoami", "--json", env={"CODEX_THREAD_ID": LONG_ID}).stdout)
    expected = {
        "schema": 1,
        "session_id": LONG_ID,
        "host": "codex",
        "display_name": "codex:klmnop",
        "handle": None,
        "cwd": str(machine.project),
        "project": "example.invalid/acme/app",
        "branch": "main",
        "host_pid": None,
        "last_read_at": None,
        "capabilities": ["msg:v2"],
        "address": f"session:{LONG_ID}",
    }
    assert record.items() >= expected.items()
    assert record["started_at"] <= record["last_seen"]


@pytest.mark.parametrize("line", ["whoami", "in", "sent", "claim a", "task take", "wait", "adopt api"])
def test_with_no_identity_nothing_is_guessed(machine, line):
    error = machine.refusal(None, *line.split())
    assert error.code == "E_NO_SESSION"
    assert "--session human" in error.hint
    assert not machine.root.exists()


@pytest.mark.parametrize("line", ["who", "claims", "graph", "task list", "in", "msg agents", "gc"])
def test_any_command_with_an_identity_registers_it(machine, line):
    machine.json("api", *line.split())
    assert [session["session_id"] for session in machine.json(None, "who")] == ["api"]


def test_the_flag_comes_first_then_dias_variable_then_the_hosts(machine):
    assert whoami(machine, "--session", "flag", DIA_SESSION_ID="own", DSH_SESSION_ID="host") == "flag"
    assert whoami(machine, DIA_SESSION_ID="own", DSH_SESSION_ID="host", CODEX_THREAD_ID="other") == "own"
    assert whoami(machine, DIA_SESSION_ID="", DSH_SESSION_ID="host") == "host"


def test_two_hosts_ids_are_ambiguous_and_their_values_are_not_told(machine):
    env = {"CODEX_THREAD_ID": "value-1", "CLAUDE_CODE_SESSION_ID": "value-2"}
    refusal = machine.run("in", env=env).stderr
    assert refusal.startswith("E_AMBIGUOUS_SESSION: CODEX_THREAD_ID and CLAUDE_CODE_SESSION_ID")
    assert "value-" not in refusal
    assert machine.run("who", env=env).returncode == 0


def test_a_host_started_from_another_drops_what_it_inherited(machine):
    outer = {"DIA_SESSION_ID": "script", "CLAUDE_CODE_SESSION_ID": "outer"}
    os.close(machine.host("middle", "codex", outer))
    os.close(machine.host("inner", "dsh", outer | {"CODEX_THREAD_ID": "middle"}))
    assert whoami(machine, **outer, CODEX_THREAD_ID="middle") == "middle"
    assert whoami(machine, **outer, CODEX_THREAD_ID="middle", DSH_SESSION_ID="inner") == "inner"
    assert whoami(machine, **outer | {"DIA_SESSION_ID": "chosen"}, CODEX_THREAD_ID="middle") == "chosen"


@pytest.mark.parametrize("unsafe", ["../up", "a/b", "", ".", "a b", "-x", "x" * 129, "dia", "ALL", "Human"])
def test_an_unsafe_or_reserved_id_is_refused(machine, unsafe):
    assert machine.outcome(None, "whoami", "--session", unsafe) == "E_SESSION_ID"
    assert not machine.root.exists()


def test_a_hosts_unsafe_id_is_mapped_to_a_safe_one(machine):
    assert whoami(machine, DSH_SESSION_ID="../a b").startswith("x-")


def test_a_subagent_acts_as_its_parent_and_marks_nothing(peers):
    identity.record_subagent(peers.store, "child", "api")
    waiting = peers.send("web", "api", "For the parent")["id"]
    assert peers.send("child", "web", "Hello")["from"]["session_id"] == "api"
    assert peers.json("child", "claim", "a")["claims"][0]["holder"] == "api"
    assert peers.json("child", "in")[0]["id"] == waiting
    assert peers.json(None, "show", waiting)["state"] == "pending"
    assert len(peers.json(None, "who")) == 3


@pytest.mark.parametrize("address", [LONG_ID, f"session:{LONG_ID}", "klmnop", "@Backend", "@BACKEND"])
def test_each_form_of_address_reaches_the_session(peers, address):
    peers.json(LONG_ID, "whoami", "--handle", "backend")
    assert peers.send("api", address, "Hello")["to"]["session_id"] == LONG_ID


@pytest.mark.parametrize("address", ["lmnop", "@nobody", "Release", "dia", "@dia", "", "@", "../api"])
def test_an_unknown_address_creates_nothing(peers, address):
    peers.json(LONG_ID, "whoami", "--name", "Release work")
    before = contents(peers.root)
    assert peers.outcome("api", "out", "--to", address, "--subject", "S", "Hi") == "E_UNKNOWN_RECIPIENT"
    assert contents(peers.root) == before


def test_an_unknown_address_has_near_matches(peers):
    hint = peers.refusal("api", "out", "--to", "dosc", "--subject", "S", "Hi").hint
    assert "mean docs?" in hint
    assert "first prompt" in hint


def test_a_suffix_of_two_ids_is_ambiguous(peers):
    peers.register("one-abcdef", "two-abcdef")
    error = peers.refusal("api", "out", "--to", "abcdef", "--subject", "S", "Hi")
    assert str(error) == "E_AMBIGUOUS: abcdef matches one-abcdef, two-abcdef"


def test_force_queues_for_an_id_that_registers_later(peers):
    sent = peers.send("api", "later", "Hello", "--force")
    assert peers.json("later", "in")[0]["id"] == sent["id"]


def test_groups_reach_the_other_live_sessions(peers, tmp_path):
    peers.json("far", "whoami", cwd=peers.repository(tmp_path / "other"))
    peers.end("docs")

    def reached(group, *flags):
        return {sent["to"]["session_id"]: sent["wake"] for sent in peers.send("api", group, group, *flags)}

    assert reached("@repo") == {"web": False}
    assert reached("@all", "--wake") == {"web": True, "far": True}
    assert reached("@all", "--to", "web") == {"web": True, "far": False}
    alone = peers.refusal("far", "out", "--to", "@repo", "--subject", "S", "Hi", cwd=tmp_path / "other")
    assert alone.code == "E_UNKNOWN_RECIPIENT"


def test_the_person_needs_no_registration(peers):
    asked = peers.ask("api", "@human")
    assert peers.json("human", "in")[0]["id"] == asked
    assert peers.json("human", "reply", asked, "Yes")["to"]["session_id"] == "api"
    assert len(peers.json(None, "who", "--all")) == 3


def test_a_handle_is_taken_from_an_ended_session_only(peers):
    peers.json("api", "whoami", "--handle", "lead")
    assert peers.outcome("web", "whoami", "--handle", "LEAD") == "E_HANDLE_TAKEN"
    peers.end("api")
    assert peers.json("web", "whoami", "--handle", "@lead")["handle"] == "lead"
    assert peers.send("docs", "@lead", "Hello")["to"]["session_id"] == "web"
    assert peers.json("api", "whoami")["handle"] is None


@pytest.mark.parametrize("handle", ["dia", "Human", "all", "@repo", "a b", "", "x" * 33])
def test_a_reserved_or_unsafe_handle_is_refused(peers, handle):
    assert peers.outcome("api", "whoami", "--handle", handle) == "E_HANDLE"


def test_of_racing_takers_one_gets_a_handle(machine):
    results = machine.race([[(f"s{number}", "whoami", "--handle", "lead")] for number in range(6)])
    assert results.count(["E_HANDLE_TAKEN"]) == 5


def test_presence_follows_the_watchers_lock(machine):
    def listed(*flags):
        return {session["session_id"]: session["presence"] for session in machine.json(None, "who", *flags)}

    assert "first prompt" in machine.text(None, "who")
    machine.register("script")
    lock = machine.host("hosted")
    assert listed() == {"script": "manual", "hosted": "idle"}
    os.close(lock)
    assert listed() == {"script": "manual"}
    machine.seconds_ahead = DAY + 1
    assert listed() == {}
    assert listed("--all") == {"script": "manual", "hosted": "ended"}


def test_who_keeps_ended_sessions_that_owe_a_reply_or_hold_work(peers):
    peers.register("idler")
    peers.ask("idler", "api")
    peers.json("web", "claim", "a")
    peers.json("docs", "task", "add", "Work", "--owner", "docs")
    peers.end("api", "web", "docs", "idler")
    unread = {session["session_id"]: session["unread"] for session in peers.json(None, "who")}
    assert unread == {"api": 1, "web": 0, "docs": 0}


def test_a_session_that_is_back_at_the_second_look_keeps_its_work(peers, monkeypatch):
    os.close(peers.host("hosted"))
    locks = []
    monkeypatch.setattr(presence.time, "sleep", lambda seconds: locks.append(peers.host("hosted")))
    assert peers.outcome("api", "adopt", "hosted") == "E_LIVE"
    os.close(*locks)


def test_at_their_own_terminal_the_person_reads_and_closes_their_mail_with_no_flag(machine):
    sent, person = machine.send("api", "@human", "Hello"), (*machine.rights, "voice")
    assert machine.outcome(None, "in") == "E_NO_SESSION"
    assert sent["id"] in machine.execute(None, "in", rights=person).text
    machine.execute(None, "close", sent["id"], rights=person)
    assert machine.json(None, "show", sent["id"])["state"] == "closed"
