import os
import shutil

import orjson
import pytest

import dia
from dia.core.work import sleepers, snapshot
from tests.support import FIXTURES, ids

PROOF = ("--judge", "tests pass", "--evidence", "12 passed")


def add(machine, title, *flags, cwd=None):
    return machine.json("api", "task", "add", title, *flags, cwd=cwd)["id"]


@pytest.fixture
def older(machine):
    (machine.root / "tasks").mkdir(parents=True)
    shutil.copy(FIXTURES / "ledger.jsonl", machine.root / "tasks")
    return machine


def test_an_older_ledger_reads_correctly(older):
    done, todo, blocked = older.json(None, "task", "list", "--all")
    assert older.notes == []
    assert {field: value for field, value in done.items() if value is not None} == {
        "id": "t-1a2b3c4d",
        "title": "Move the data root",
        "role": "builder",
        "judge": "old data opens from the new root",
        "status": "done",
        "evidence": "migration test passes",
        "deps": [],
        "touches": [],
        "closure_reason": "done",
        "priority": 2,
        "rejections": 0,
        "unlanded": False,
        "status_at": "2026-10-31T09:20:00.000Z",
        "created_at": "2026-10-30T02:10:00.000Z",
        "updated_at": "2026-10-31T09:20:00.000Z",
        "blocked_by": [],
    }
    assert (todo["title"], todo["status"], todo["updated_at"]) == ("拆分安装脚本", "todo", todo["created_at"])
    assert (blocked["deps"], blocked["blocked_by"]) == ([todo["id"], done["id"]], [todo["id"]])
    assert (blocked["owner"], blocked["touches"]) == ("ses_old", ["launchd/", "install.sh"])
    assert blocked["blocked_reason"] == "the installer is not split yet"


def test_an_older_ledger_can_be_worked_on(older):
    assert older.json("api", "task", "take")["id"] == "t-5e6f7a8b"
    assert older.json("api", "task", "unlink", "t-9c0d1e2f", "--touches", "launchd")["touches"] == [
        "install.sh"
    ]


@pytest.mark.parametrize("flags", [(), PROOF[:2], PROOF[2:], ("--judge", " ", "--evidence", "ran it")])
def test_done_needs_a_judge_and_evidence(peers, flags):
    task = add(peers, "Work")
    assert peers.outcome("api", "task", "done", task, *flags) == "E_TASK"
    assert peers.json(None, "task", "show", task)["status"] == "todo"


def test_a_judge_may_be_given_with_the_task(peers):
    done = peers.json("api", "task", "done", add(peers, "Work", *PROOF[:2]), *PROOF[2:])
    assert (done["status"], done["closure_reason"], peers.json(None, "task", "list")) == ("done", "done", [])


def test_a_reason_is_free_text_only_for_blocked(peers):
    task = add(peers, "Work")
    blocked = peers.json("api", "task", "status", task, "blocked", "--reason", "no access")
    assert blocked["blocked_reason"] == "no access"
    assert peers.outcome("api", "task", "status", task, "dropped", "--reason", "no access") == "E_USAGE"
    assert peers.json("api", "task", "status", task, "doing")["blocked_reason"] is None


def test_an_owner_other_than_oneself_is_woken(peers):
    add(peers, "Mine", "--owner", "api")
    task = add(peers, "Yours", "--owner", "web")
    assert peers.notices("api") == []
    assert [(told["refs"], told["wake"]) for told in peers.notices("web")] == [({"task": task}, True)]


@pytest.mark.parametrize(
    ("words", "unblocks"),
    [
        (("done", *PROOF), True),
        (("done", *PROOF, "--reason", "duplicate"), False),
        *(((status,), False) for status in ("dropped", "review", "awaiting_acceptance", "escalated")),
    ],
)
def test_only_real_completion_unblocks_and_wakes_the_owner(peers, words, unblocks):
    first = add(peers, "First")
    second = peers.json("web", "task", "add", "Second", "--owner", "web", "--depends", first)["id"]
    for _ in range(2):
        peers.json("api", "task", "status", first, *words)
    assert peers.json(None, "task", "show", second)["blocked_by"] == ([] if unblocks else [first])
    wakes = [told["refs"] for told in peers.notices("web") if told["wake"]]
    assert wakes == ([{"task": second}] if unblocks else [])


def test_ready_means_todo_not_anothers_and_not_blocked(peers):
    free, mine = add(peers, "Free"), add(peers, "Mine", "--owner", "web")
    add(peers, "Another's", "--owner", "docs")
    blocked = add(peers, "Blocked", "--depends", f"{free},{mine}")
    assert ids(peers.json("web", "task", "list", "--ready")) == [free, mine]
    assert [peers.json("web", "task", "take")["id"] for _ in range(2)] == [free, mine]
    assert peers.outcome("web", "task", "take") == "E_NOT_FOUND"
    assert peers.json("web", "task", "take", blocked)["status"] == "doing"
    assert str(peers.refusal("docs", "task", "take", free)) == f"E_TAKEN: {free} belongs to web"


def test_of_twelve_racing_takers_one_wins_each_task(peers):
    named, *oldest = (add(peers, f"Task {number}") for number in range(6))
    results = peers.race([[(f"s{n}", "task", "take", named), (f"s{n}", "task", "take")] for n in range(12)])
    by_id, by_age = zip(*results, strict=True)
    won = [task for task in by_id + by_age if isinstance(task, dict)]
    assert (by_id.count("E_TAKEN"), sorted(ids(won))) == (11, sorted([named, *oldest]))
    assert {t["id"]: t["owner"] for t in won} == {
        t["id"]: t["owner"] for t in peers.json(None, "task", "list")
    }


def test_tasks_belong_to_their_repository(peers, tmp_path):
    here, there = peers.repository(tmp_path / "here"), peers.repository(tmp_path / "there")
    made = [add(peers, "There", cwd=there), add(peers, "Here", cwd=here), add(peers, "Anywhere")]
    assert ids(peers.json(None, "task", "list", cwd=here)) == made[1:]
    assert ids(peers.json(None, "task", "list", "--all", cwd=here)) == made
    assert peers.json("web", "task", "take", cwd=here)["id"] == made[1]


def test_an_unknown_dependency_is_refused(peers):
    task = add(peers, "Work")
    assert peers.outcome("api", "task", "link", task, "--depends", "t-none") == "E_NOT_FOUND"
    assert peers.outcome("api", "task", "add", "More", "--depends", "t-none") == "E_NOT_FOUND"
    assert [each["deps"] for each in peers.json(None, "task", "list")] == [[]]


def test_assign_changes_the_owner_and_sends_a_handoff(peers):
    task = add(peers, "Work")
    assert peers.json("api", "task", "assign", task, "--to", "web")["owner"] == "web"
    (handoff,) = peers.json("web", "in")
    assert (handoff["kind"], handoff["refs"], handoff["requires_reply"]) == ("handoff", {"task": task}, True)
    assert handoff["from"]["session_id"] == "api"


def woken_for(machine, session):
    return [told["refs"]["task"] for told in machine.notices(session) if told["wake"]]


def test_a_task_has_a_body_a_priority_and_a_creator(peers):
    made = peers.run("task", "add", "Work", "--body", "-", "--priority", "0", "--json", input="Two\nlines")
    task = orjson.loads(made.stdout)
    assert (task["body"], task["priority"], task["creator"]) == ("Two\nlines", 0, "human")
    assert peers.outcome("api", "task", "add", "Work", "--priority", "5") == "E_USAGE"
    assert "> Two\n> lines" in peers.text("web", "task", "take")


def test_a_key_adds_one_task_even_after_it_is_finished(peers):
    first = add(peers, "Work", "--idempotency-key", "k", "--owner", "web")
    assert add(peers, "Work", "--idempotency-key", "k", "--owner", "web") == first
    assert len(peers.notices("web")) == 1
    peers.json("web", "task", "done", first, *PROOF)
    assert add(peers, "Work", "--idempotency-key", "k") == first
    assert add(peers, "Work", "--idempotency-key", "other") != first


def test_edit_changes_only_what_is_given_and_empty_text_clears(peers):
    task = add(peers, "Work", "--role", "builder", "--judge", "tests")
    edited = peers.json("api", "task", "edit", task, "--title", "More", "--priority", "0", "--role", "")
    assert [edited[field] for field in ("title", "priority", "role", "judge")] == ["More", 0, None, "tests"]
    assert peers.outcome("api", "task", "edit", task) == "E_USAGE"
    assert peers.outcome("api", "task", "edit", task, "--title", " ") == "E_USAGE"


def test_take_goes_by_priority_then_age_and_by_role(peers):
    late, old, new = add(peers, "Late", "--priority", "4"), add(peers, "Old"), add(peers, "New")
    urgent, review = add(peers, "Urgent", "--priority", "0"), add(peers, "Look", "--role", "Reviewer")
    assert peers.json("docs", "task", "take", "--role", "reviewer")["id"] == review
    assert [peers.json("web", "task", "take")["id"] for _ in range(4)] == [urgent, old, new, late]


def test_the_first_characters_of_an_id_will_do(peers):
    first = add(peers, "First")
    second = peers.json("api", "task", "add", "Second", "--depends", first[:7])
    assert second["deps"] == [first]
    assert peers.json("web", "task", "take", first[2:8])["id"] == first
    assert peers.outcome("web", "task", "show", first[2]) == "E_NOT_FOUND"


def test_first_characters_that_a_finished_task_shares_are_refused(older):
    line = {"ts": "2026-11-06T08:00:00Z", "event": "add", "id": "t-1a2bffff", "title": "Twin"}
    with (older.root / "tasks/ledger.jsonl").open("ab") as file:
        file.write(orjson.dumps(line) + b"\n")
    assert "t-1a2b3c4d, t-1a2bffff" in str(older.refusal("api", "task", "take", "t-1a2b"))


def test_with_nothing_ready_take_says_what_it_waits_for(peers):
    first = add(peers, "First", "--owner", "docs")
    add(peers, "Second", "--depends", first)
    refusal = peers.refusal("web", "task", "take")
    assert refusal.code == "E_NOT_FOUND"
    assert f'Waiting for {first} "First": todo, owner docs' in refusal.hint


def test_one_sleeper_is_woken_for_each_task(peers):
    first = add(peers, "First", "--owner", "api")
    waiting = [add(peers, title, "--depends", first) for title in ("Second", "Third")]
    for session in ("s1", "s2", "s3"):
        assert peers.outcome(session, "task", "take") == "E_NOT_FOUND"
    done = peers.json("api", "task", "done", first, *PROOF)
    assert done["told"] == [{"session_id": "s1", "woken": True}, {"session_id": "s2", "woken": True}]
    assert [woken_for(peers, session) for session in ("s1", "s2", "s3")] == [waiting[:1], waiting[1:], []]
    peers.json("s1", "task", "take")
    assert woken_for(peers, "s3") == []
    peers.json("s1", "task", "release", waiting[0])
    assert woken_for(peers, "s3") == waiting[:1]


def test_a_sleeper_is_woken_only_for_its_role_and_repository(peers, tmp_path):
    here, there = peers.repository(tmp_path / "here"), peers.repository(tmp_path / "there")
    peers.outcome("web", "task", "take", "--role", "reviewer", cwd=here)
    add(peers, "Build", cwd=here)
    add(peers, "Look there", "--role", "reviewer", cwd=there)
    task = add(peers, "Look", "--role", "reviewer", cwd=here)
    assert woken_for(peers, "web") == [task]


def test_a_task_goes_to_the_next_sleeper_when_the_first_ends(peers):
    locks = [peers.host(session) for session in ("gone", "first", "second")]
    for session in ("gone", "first", "second"):
        peers.outcome(session, "task", "take")
    os.close(locks[0])
    task = add(peers, "Work")
    assert [woken_for(peers, session) for session in ("gone", "first", "second")] == [[], [task], []]
    sleepers.pass_on(peers.store, "first")
    assert woken_for(peers, "second") == [task]


def test_a_rejection_keeps_its_evidence_in_the_history_and_asks_for_new(peers):
    task = add(peers, "Work", "--owner", "web")
    peers.json("web", "task", "done", task, *PROOF)
    rejected = peers.json("api", "task", "reject", task, "--reason", "no test for the empty case")
    assert (rejected["status"], rejected["owner"], rejected["evidence"]) == ("rejected", "web", None)
    assert "no test for the empty case" in peers.notices("web")[-1]["body"]
    assert peers.json("web", "task", "take")["id"] == task
    for flags in ((), PROOF):
        assert "needs new evidence" in str(peers.refusal("web", "task", "done", task, *flags))
    peers.json("web", "task", "done", task, "--evidence", "13 passed")
    shown = peers.json("api", "task", "show", task)
    assert [(step["by"], step["text"]) for step in shown["history"]] == [
        ("api", "added it for web"),
        ("web", "set it to done: 12 passed"),
        ("api", "rejected it: no test for the empty case"),
        ("web", "took it"),
        ("web", "set it to done: 13 passed"),
    ]
    assert [mail["subject"] for mail in shown["mail"]] == [f"web finished {task}: Work"] * 2


def test_the_third_rejection_goes_to_the_person(peers):
    task = add(peers, "Work", "--owner", "web", "--judge", "tests")
    for attempt in "123":
        assert peers.notices("human") == []
        peers.json("web", "task", "done", task, "--evidence", attempt)
        for _ in range(2):
            rejected = peers.json("api", "task", "reject", task, "--reason", "no")
    assert (rejected["status"], rejected["rejections"], woken_for(peers, "human")) == ("escalated", 3, [task])
    assert peers.outcome("web", "task", "take", task) == "E_TASK"


def test_giving_a_task_away_does_not_let_one_accept_ones_own_work(peers):
    task = add(peers, "Work", "--owner", "web")
    peers.json("web", "task", "status", task, "review")
    peers.json("web", "task", "assign", task, "--to", "docs")
    assert peers.outcome("web", "task", "accept", task, "--force") == "E_TASK"


def test_done_with_no_judge_gives_the_whole_command(peers):
    task = add(peers, "Work")
    hint = peers.refusal("web", "task", "done", task, "--evidence", "ran it").hint
    assert hint.startswith(f"dia task done {task} --judge ") and "--evidence" in hint


def test_a_task_with_an_open_dependency_is_done_only_by_force(peers):
    task = add(peers, "Second", "--depends", add(peers, "First"))
    assert peers.outcome("api", "task", "done", task, *PROOF) == "E_TASK"
    assert peers.json("api", "task", "done", task, *PROOF, "--force")["status"] == "done"


def test_done_records_the_branch_and_the_commit(peers):
    peers.repository(peers.project)
    done = peers.json("web", "task", "done", add(peers, "Work"), *PROOF)
    assert (done["branch"], done["commit"]) == ("main", peers.git("rev-parse", "HEAD").stdout.strip())


def test_done_releases_the_claims_made_for_the_task_and_no_others(peers):
    first, second = add(peers, "First", "--touches", "early.py"), add(peers, "Second")
    for words in (
        ("claim", "unrelated.py", "early.py"),
        ("task", "take", first),
        ("claim", "first.py"),
        ("task", "take", second),
        ("claim", "second.py"),
        ("claim", "named.py", "--reason", f"for {first}"),
    ):
        peers.seconds_ahead += 1
        peers.json("web", *words)
    assert "Released 3 claims" in peers.text("web", "task", "done", first, *PROOF)
    assert [claim["path"] for claim in peers.json("web", "claims")] == ["second.py", "unrelated.py"]


@pytest.mark.parametrize(
    "words",
    [
        ("api", "assign", "--to", "docs"),
        ("api", "release"),
        ("web", "done", *PROOF),
        ("api", "status", "dropped"),
    ],
)
def test_a_handoff_that_no_longer_holds_is_closed(peers, words):
    task = add(peers, "Work")
    peers.json("api", "task", "assign", task, "--to", "web")
    (handoff,) = peers.json("web", "in")
    peers.json(words[0], "task", words[1], task, *words[2:])
    assert peers.json("web", "show", handoff["id"])["state"] == "closed"
    assert not [told for told in peers.notices("api") if "no reply" in told["subject"]]


def test_dropping_a_task_tells_those_who_wait_for_it(peers):
    first = add(peers, "First")
    second = peers.json("web", "task", "add", "Second", "--depends", first)["id"]
    peers.json("api", "task", "status", first, "dropped")
    assert f"dia task unlink {second} --depends {first}" in peers.notices("web")[0]["body"]


def test_an_unknown_status_is_shown_and_left_alone(older):
    line = {"ts": "2026-11-06T08:00:00Z", "event": "status", "id": "t-5e6f7a8b", "status": "parked"}
    with (older.root / "tasks/ledger.jsonl").open("ab") as file:
        file.write(orjson.dumps(line) + b"\n")
    assert ("parked" in older.text("api", "task", "list"), older.notes) == (True, [])
    assert older.outcome("api", "task", "take") == "E_NOT_FOUND"
    for verb in ("take", "release", "accept"):
        assert older.outcome("human", "task", verb, "t-5e6f7a8b", "--force") == "E_TASK"
    assert older.json("api", "task", "show", "t-9c0d1e2f")["blocked_by"] == ["t-5e6f7a8b"]
    for command in ("status", "graph"):
        assert "parked" in older.text(None, command)


def test_a_plain_folder_takes_no_repositorys_task(peers, tmp_path):
    add(peers, "There", cwd=peers.repository(tmp_path / "there"))
    (tmp_path / "other").mkdir()
    add(peers, "In another folder", cwd=tmp_path / "other")
    assert peers.outcome("web", "task", "take") == "E_NOT_FOUND"
    assert peers.json("web", "task", "list") == []


def test_the_api_passes_a_path_with_a_comma_whole(machine):
    client = dia.Client("api", root=machine.root, cwd=machine.project)
    assert client.add_task("Work", touches=["a,b.md"])["touches"] == ["a,b.md"]


def test_take_parses_few_of_many_open_tasks(peers, monkeypatch):
    first = add(peers, "First", "--owner", "docs")
    event = {"ts": "2027-01-01T00:00:00Z", "event": "add", "title": "Waits", "deps": [first]}
    with (peers.root / "tasks/ledger.jsonl").open("ab") as file:
        file.writelines(orjson.dumps(event | {"id": f"t-{number}"}) + b"\n" for number in range(2000))
    free = add(peers, "Free", "--priority", "4")
    parsed, conform = [], snapshot.conform
    monkeypatch.setattr(snapshot, "conform", lambda *given: parsed.append(1) or conform(*given))
    assert peers.json("web", "task", "take")["id"] == free
    assert len(parsed) < 5
