"""Random histories of mail, claims and tasks, against a plain model."""

import shutil
import tempfile
from pathlib import Path

from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

from dia.core.mail import mailbox
from dia.core.upkeep import audit
from dia.core.work import claims, journal, statuses, tasks
from tests.faults.effort import effort
from tests.support import Machine

NAMES = ("api", "web", "docs")
OPEN = ("pending", "delivered", "acked", "needs_info")
PROOF = ("--judge", "tests", "--evidence", "passed")

session = st.sampled_from(NAMES)
# Mostly whoever may do it, sometimes anyone.
actor = st.none() | st.none() | session
path = st.sampled_from(["src", "src/a", "src/ab", "src/a/b.py", "lib"])


def overlaps(a, b):
    return f"{a}/".startswith(f"{b}/") or f"{b}/".startswith(f"{a}/")


class History(RuleBasedStateMachine):
    messages, work = Bundle("messages"), Bundle("work")

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.machine = Machine(self.folder)
        self.machine.register(*NAMES)
        self.mail, self.claims, self.tasks, self.forward = {}, {}, {}, {}
        # Short histories would otherwise never meet a snapshot.
        self.longest_tail, journal.LONGEST_TAIL = journal.LONGEST_TAIL, 600

    def teardown(self):
        journal.LONGEST_TAIL = self.longest_tail
        damage = audit.damage(self.machine.store)
        shutil.rmtree(self.folder)
        assert damage == []

    def run(self, who, *words):
        self.forward.pop(who, None)
        return self.machine.outcome(who, *words)

    def heir(self, who):
        return self.heir(self.forward[who]) if who in self.forward else who

    def record(self, sent, sender, to, hops=0, is_owed=True):
        assert sent["id"] not in self.mail
        parties = {"from": sender, "to": self.heir(to)}
        self.mail[sent["id"]] = parties | {"state": "pending", "hops": hops, "is_owed": is_owed}
        return sent["id"]

    def refusal(self, message, who):
        if message["to"] != who:
            return "E_NOT_RECIPIENT"
        return None if message["state"] in OPEN else "E_STATE"

    @rule(target=messages, who=session, to=session, thread=st.none() | messages)
    def ask(self, who, to, thread):
        words = ("out", "--to", to, "--subject", "S", f"{len(self.mail)}", "--kind", "question")
        return self.record(self.run(who, *words, *(("--thread", thread) if thread else ())), who, to)

    @rule(who=session)
    def read(self, who):
        shown = {message["id"] for message in self.run(who, "in")} & self.mail.keys()
        assert shown == {key for key, m in self.mail.items() if m["to"] == who and m["state"] in OPEN}
        for key in shown:
            if self.mail[key]["state"] == "pending":
                self.mail[key]["state"] = "delivered"

    @rule(key=messages, who=actor)
    def ack(self, key, who):
        message = self.mail[key]
        outcome = self.run(who := who or message["to"], "ack", key)
        if code := self.refusal(message, who):
            assert outcome == code
        elif message["state"] != "needs_info":
            message["state"] = "acked"

    @rule(target=messages, key=messages, who=actor, asks_back=st.booleans())
    def reply(self, key, who, asks_back):
        message = self.mail[key]
        outcome = self.run(who := who or message["to"], "reply", key, "Yes", *["--needs-info"] * asks_back)
        if code := self.refusal(message, who) or (message["hops"] == 3 and "E_HOPS"):
            assert outcome == code
            return key
        message["state"] = "needs_info" if asks_back else "replied"
        return self.record(outcome, who, message["from"], message["hops"] + 1, is_owed=asks_back)

    @rule(key=messages, who=actor)
    def close(self, key, who):
        message = self.mail[key]
        outcome = self.run(who := who or message["to"], "close", key)
        if who not in (message["to"], message["from"], self.heir(message["from"])):
            assert outcome == "E_NOT_RECIPIENT"
        elif message["state"] in OPEN:
            message["state"] = "closed"

    @rule(who=session, claimed=path, minutes=st.sampled_from([15, 600]))
    def claim(self, who, claimed, minutes):
        met = self.run(who, "claim", claimed, "--ttl", f"{minutes}m")["overlaps"]
        expected = {
            (holder, held) for holder, held in self.claims if holder != who and overlaps(held, claimed)
        }
        assert {(other["holder"], other["path"]) for other in met} == expected
        self.claims[who, claimed] = self.machine.seconds_ahead + 60 * minutes

    @rule(who=session, claimed=path)
    def unclaim(self, who, claimed):
        outcome = self.run(who, "unclaim", claimed)
        if self.claims.pop((who, claimed), None):
            assert len(outcome) == 1
        elif any(held == claimed for _, held in self.claims):
            assert outcome == "E_CLAIM_OWNER"

    @rule(target=work, who=session, deps=st.lists(work, max_size=2, unique=True) | st.just([]))
    def add_task(self, who, deps):
        key = self.run(who, "task", "add", "Work", "--depends", ",".join(deps))["id"]
        self.tasks[key] = {"status": "todo", "owner": None, "deps": list(deps)}
        return key

    @rule(who=session, key=work, other=work, verb=st.sampled_from(["link", "unlink"]))
    def link(self, who, key, other, verb):
        deps = self.tasks[key]["deps"]
        deps[:] = dict.fromkeys([*deps, other]) if verb == "link" else [dep for dep in deps if dep != other]
        assert self.run(who, "task", verb, key, "--depends", other, "--force")["deps"] == deps

    @rule(key=work, status=st.sampled_from(["todo", "review", "done", "dropped", "accepted"]))
    def set_status(self, key, status):
        # As the person, whom only the table restricts. tests/commands/test_status_table.py has the callers.
        outcome, task = self.run("human", "task", "status", key, status, *PROOF, "--force"), self.tasks[key]
        if task["status"] not in statuses.RULES[statuses.MOVE_TO[status]].sources:
            assert outcome == "E_TASK"
            return
        task |= {"status": status, "owner": None if status == "todo" else task["owner"]}
        assert outcome["blocked_by"] == self.blockers(key)

    @rule(who=session, key=work)
    def take(self, who, key):
        outcome, task = self.run(who, "task", "take", key), self.tasks[key]
        if task["status"] not in ("todo", "doing"):
            assert outcome == "E_TASK"
        elif task["owner"] not in (None, who):
            assert outcome == "E_TAKEN"
        else:
            task |= {"status": "doing", "owner": who}

    @rule(pair=st.permutations(NAMES))
    def adopt(self, pair):
        heir, former, _ = pair
        self.run(heir, "adopt", former, "--force")
        self.forward[former] = heir
        for message in self.mail.values():
            if message["to"] == former and message["state"] in OPEN:
                message["to"] = heir
                if message["is_owed"] and message["state"] == "delivered":
                    message["state"] = "pending"
        for holder, held in list(self.claims):
            if holder == former:
                self.claims.setdefault((heir, held), self.claims.pop((holder, held)))
        for key, task in self.tasks.items():
            if task["owner"] == former and not self.is_finished(key):
                task["owner"] = heir

    @rule()
    def ten_minutes_pass(self):
        self.machine.seconds_ahead += 600
        self.claims = {key: until for key, until in self.claims.items() if until > self.machine.seconds_ahead}

    @rule()
    def collect(self):
        assert self.machine.json(None, "gc")["messages"] == 0

    def is_finished(self, key):
        return self.tasks[key]["status"] in ("done", "dropped", "accepted")

    def blockers(self, key):
        deps = [] if self.is_finished(key) else self.tasks[key]["deps"]
        return [dep for dep in deps if self.tasks[dep]["status"] not in ("done", "accepted")]

    @invariant()
    def the_store_agrees(self):
        store = self.machine.store
        stored = [m for who in NAMES for m in mailbox.inbox(store, who) + mailbox.finished(store, who)]
        peer_mail = [m for m in stored if m["from"]["session_id"] != "dia"]
        assert sorted((m["id"], m["to"]["session_id"], m["state"]) for m in peer_mail) == sorted(
            (key, m["to"], m["state"]) for key, m in self.mail.items()
        )
        assert sorted((claim["holder"], claim["path"]) for claim in claims.read(store)) == sorted(self.claims)
        assert {t["id"]: (t["status"], t["owner"], t["blocked_by"]) for t in tasks.listed(store)} == {
            key: (task["status"], task["owner"], self.blockers(key))
            for key, task in self.tasks.items()
            if not self.is_finished(key)
        }


TestHistory = History.TestCase
TestHistory.settings = effort(30, stateful_step_count=50)
