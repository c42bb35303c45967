"""Every change, from every status, by every kind of caller. The expectations are written out, not derived."""

import orjson
import pytest

from dia.core.base.vocabulary import STATUSES
from dia.core.mail import mailbox
from dia.core.work import statuses

OPEN = "todo doing blocked rejected review awaiting_acceptance escalated"
HANDED_IN = "review awaiting_acceptance done escalated rejected accepted"
PROOF = "--judge tests --evidence fresh"
# The command, the statuses that allow it, the status after it, who is woken, and who is only told.
TABLE = [
    ("take", "todo doing blocked rejected", "doing", "owner", ""),
    ("release", f"{OPEN} done dropped accepted", "todo", "owner", "creator"),
    ("status todo", f"{OPEN} done dropped accepted", "todo", "owner", "creator"),
    ("status doing", f"{OPEN} done", "doing", "", "owner"),
    ("status blocked --reason why", OPEN, "blocked", "", "owner creator"),
    (f"status review {PROOF}", f"{OPEN} done", "review", "creator", "owner"),
    (f"status awaiting_acceptance {PROOF}", f"{OPEN} done", "awaiting_acceptance", "creator", "owner"),
    (f"done {PROOF}", f"{OPEN} done", "done", "creator", "owner"),
    ("accept", HANDED_IN, "accepted", "", "owner creator"),
    ("status accepted", HANDED_IN, "accepted", "", "owner creator"),
    ("reject --reason why", HANDED_IN, "rejected", "owner", "creator"),
    ("status escalated --reason why", OPEN, "escalated", "human", "owner creator"),
    ("status dropped", f"{OPEN} done dropped", "dropped", "", "owner creator"),
    ("assign --to next", OPEN, None, "next owner", "creator"),
    ("edit --title New", f"{OPEN} done dropped accepted", None, "", "owner creator"),
    ("link --touches a.py", f"{OPEN} done dropped accepted", None, "", "owner creator"),
]
SESSIONS = ("owner", "creator", "other", "next", "human")
CALLERS = ("owner", "creator", "human", "other", "other --force", "other, once the owner has ended")


def refusal(verb, caller, is_allowed):
    if not is_allowed or (caller == "owner" and verb == "accepted"):
        return "E_TASK"
    takes_from_another = verb == "take" and caller in ("creator", "human")
    return "E_TAKEN" if caller == "other" or takes_from_another else None


def mail_about(machine, task_id):
    inboxes = {session: mailbox.inbox(machine.store, session) for session in (*SESSIONS, "ended")}
    return sorted(
        (session, message["wake"])
        for session, mail in inboxes.items()
        for message in mail
        if message["refs"]["task"] == task_id
    )


def test_the_table_here_reaches_every_status():
    assert {row[2] for row in TABLE} - {None} == set(STATUSES) == set(statuses.MOVE_TO)


@pytest.mark.parametrize("caller", CALLERS)
@pytest.mark.parametrize(
    ("line", "sources", "target", "wakes", "tells"), TABLE, ids=[row[0] for row in TABLE]
)
def test_who_may_who_is_told_and_who_is_woken(machine, caller, line, sources, target, wakes, tells):
    machine.register(*SESSIONS)
    me, owner = caller.split()[0].rstrip(","), "ended" if "ended" in caller else "owner"
    (machine.root / "tasks").mkdir()
    added = {"ts": "2027-01-01T00:00:00Z", "event": "add", "title": "Work", "by": "creator", "owner": owner}
    events = (added | {"id": f"t-{status}", "status": status} for status in (*STATUSES, "unknown"))
    (machine.root / "tasks/ledger.jsonl").write_bytes(b"\n".join(map(orjson.dumps, events)))
    verb, *flags = line.split() + (["--force"] if "--force" in caller else [])
    for status in (*STATUSES, "unknown"):
        outcome = machine.outcome(me, "task", verb, f"t-{status}", *flags)
        if code := refusal("take" if verb == "take" else target, caller, status in sources.split()):
            assert (outcome, mail_about(machine, f"t-{status}")) == (code, []), status
            continue
        assert outcome["status"] == (target or status), status
        is_repeat = status == target and line in (
            "status doing",
            "accept",
            "status accepted",
            "status dropped",
        )
        parties = [(party, True) for party in wakes.split()] + [(party, False) for party in tells.split()]
        parties = [(owner if party == "owner" else party, wake) for party, wake in parties if party != me]
        expected = [] if is_repeat else sorted(parties)
        assert mail_about(machine, f"t-{status}") == expected, status
        assert sorted((told["session_id"], told["woken"]) for told in outcome["told"]) == expected, status


def test_the_creator_of_ones_own_task_may_accept_it(peers):
    task = peers.json("api", "task", "add", "Mine", "--owner", "api")["id"]
    peers.json("api", "task", "done", task, *PROOF.split())
    assert peers.json("api", "task", "accept", task)["told"] == []
