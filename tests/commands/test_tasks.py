import shutil

import pytest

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
    assert done == {
        "id": "t-1a2b3c4d",
        "title": "Move the data root",
        "role": "builder",
        "judge": "old data opens from the new root",
        "status": "done",
        "evidence": "migration test passes",
        "owner": None,
        "deps": [],
        "touches": [],
        "scope": None,
        "closure_reason": "done",
        "blocked_reason": None,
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


def test_an_owner_other_than_oneself_is_told(peers):
    add(peers, "Mine", "--owner", "api")
    task = add(peers, "Yours", "--owner", "web")
    assert peers.notices("api") == []
    assert [(told["refs"], told["wake"]) for told in peers.notices("web")] == [({"task": task}, False)]


@pytest.mark.parametrize(
    ("words", "unblocks"),
    [
        (("done", *PROOF), True),
        (("accepted",), True),
        (("done", *PROOF, "--reason", "duplicate"), False),
        *(((status,), False) for status in ("dropped", "review", "awaiting_acceptance", "rejected")),
    ],
)
def test_only_real_completion_unblocks_and_wakes_the_owner(peers, words, unblocks):
    first = add(peers, "First")
    second = peers.json("web", "task", "add", "Second", "--owner", "web", "--depends", first)["id"]
    for _ in range(2):
        peers.json("api", "task", "status", first, *words)
    assert peers.json(None, "task", "show", second)["blocked_by"] == ([] if unblocks else [first])
    assert [(told["refs"], told["wake"]) for told in peers.notices("web")] == [
        ({"task": second}, True)
    ] * unblocks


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
