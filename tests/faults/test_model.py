"""Random histories of sessions, mail, claims and tasks, against a plain model."""

import os
import shutil
import tempfile
from pathlib import Path

from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule

from dia.core.base.times import DAY
from dia.core.mail import mailbox
from dia.core.sessions import sessions
from dia.core.upkeep import audit
from dia.core.work import claims, journal, statuses, tasks
from tests.faults.effort import effort
from tests.support import Machine, ids

NAMES = ("api", "web", "docs")
OPEN = ("pending", "delivered", "acked", "needs_info")
PROOF = ("--judge", "tests", "--evidence", "passed")
REMOTES = (None, "https://example.invalid/acme/app.git", "git@example.invalid:acme/renamed.git")
LONGEST_CHATTER = 6

session = st.sampled_from(NAMES)
# Mostly whoever may do it, sometimes anyone.
actor = st.none() | st.none() | session
path = st.sampled_from(["src", "src/a", "src/ab", "src/a/b.py", "lib"])
# Two of the long ones do not fit one output.
filler = st.sampled_from(["", "", "x" * 1900, "中" * 1400])


def overlaps(a, b):
    return f"{a}/".startswith(f"{b}/") or f"{b}/".startswith(f"{a}/")


class History(RuleBasedStateMachine):
    messages, work = Bundle("messages"), Bundle("work")

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.machine = Machine(self.folder)
        self.machine.repository(self.machine.project)
        self.mail, self.claims, self.tasks, self.forward = {}, {}, {}, {}
        # The live sessions' locks, the sessions that gc has removed, and the holder of @lead.
        self.locks, self.forgotten, self.lead = {}, set(), None
        self.remote = None
        for name in NAMES:
            self.start(name)
        # Short histories would otherwise never meet a snapshot.
        self.longest_tail, journal.LONGEST_TAIL = journal.LONGEST_TAIL, 600

    def teardown(self):
        try:
            self.every_owed_reply_can_be_given()
            assert audit.damage(self.machine.store) == []
        finally:
            journal.LONGEST_TAIL = self.longest_tail
            for lock in self.locks.values():
                os.close(lock)
            shutil.rmtree(self.folder)

    def run(self, who, *words):
        self.start(who)
        return self.machine.outcome(who, *words)

    def heir(self, who):
        return self.heir(self.forward[who]) if who in self.forward else who

    def open_mail(self):
        return {key: message for key, message in self.mail.items() if message["state"] in OPEN}

    # Sessions

    @rule(who=session)
    def start(self, who):
        if who in NAMES and who not in self.locks:
            self.locks[who] = self.machine.host(who)
            self.forward.pop(who, None)
            self.forgotten.discard(who)

    @rule(who=session)
    def end(self, who):
        if who in self.locks:
            os.close(self.locks.pop(who))
            self.machine.end(who)

    def move(self, message, heir):
        message["to"] = heir
        if message["is_owed"]:
            message["is_shown"] = False
            message["state"] = "pending" if message["state"] == "delivered" else message["state"]

    @rule(who=session)
    def take_handle(self, who):
        outcome = self.run(who, "whoami", "--handle", "lead")
        if self.lead != who and self.lead in self.locks:
            assert outcome == "E_HANDLE_TAKEN"
            return
        waiting = [
            key for key, m in self.open_mail().items() if m["by_handle"] and m["to"] == self.lead != who
        ]
        assert sorted(set(outcome["mail_taken"])) == sorted(waiting)
        for key in waiting:
            self.move(self.mail[key], who)
        self.lead = who

    @rule(pair=st.permutations(NAMES), by_the_person=st.booleans())
    def adopt(self, pair, by_the_person):
        heir, former, _ = pair
        self.start(heir)
        self.end(former)
        outcome = (
            self.run(None, "adopt", former, "--to", heir)
            if by_the_person
            else self.run(heir, "adopt", former)
        )
        if former in self.forgotten:
            assert outcome == "E_UNKNOWN_RECIPIENT"
            return
        self.forward[former] = heir
        self.lead = heir if self.lead == former else self.lead
        for message in self.open_mail().values():
            if message["to"] == former:
                self.move(message, heir)
        for holder, held in list(self.claims):
            if holder == former:
                self.claims.setdefault((heir, held), self.claims.pop((holder, held)))
        for key, task in self.tasks.items():
            if task["owner"] == former and not self.is_finished(key):
                task["owner"] = heir

    # Mail

    def record(self, sent, sender, to, **facts):
        assert sent["id"] not in self.mail
        assert sent["to"]["session_id"] == self.heir(to)
        self.mail[sent["id"]] = {
            "from": sender,
            "to": self.heir(to),
            "thread": sent["thread_id"],
            "state": "pending",
            "is_owed": sent["requires_reply"],
            "is_shown": False,
            "by_handle": False,
            "run": 0,
            "opening": sent["body"].partition(".")[0] + ".",
            "is_stale": False,
            "answer": None,
            **facts,
        }
        return sent["id"]

    def body(self, rest=""):
        return f"text {len(self.mail)}.{rest}"

    def saw(self, key):
        message = self.mail[key]
        message["is_shown"] = True
        message["state"] = "delivered" if message["state"] == "pending" else message["state"]

    def refusal(self, message, who):
        if message["state"] == "removed":
            return "E_NOT_FOUND"
        if message["to"] != who:
            return "E_NOT_RECIPIENT"
        return None if message["state"] in OPEN else "E_STATE"

    @rule(
        target=messages,
        who=session,
        to=session,
        by_handle=st.booleans(),
        after=st.none() | messages,
        rest=filler,
    )
    def ask(self, who, to, by_handle, after, rest):
        by_handle = by_handle and self.lead is not None
        to = self.lead if by_handle else to
        if to in self.forgotten:
            self.start(to)
        # In an old thread it could be a question back, which `clarify` covers.
        is_apart = after and self.mail[after]["state"] != "removed" and not self.owes_in(who, after)
        sent = self.run(
            who,
            "ask",
            "@lead" if by_handle else to,
            self.body(rest),
            *(("--thread", after) if is_apart else ()),
        )
        return self.record(sent, who, to, by_handle=by_handle)

    def owes_in(self, who, key):
        thread = self.mail[key]["thread"]
        return any(
            (m["thread"], m["to"], m["is_owed"]) == (thread, who, True) for m in self.open_mail().values()
        )

    @rule(who=session, command=st.sampled_from([("in",), ("in", "--json"), ("wait", "--timeout", "0")]))
    def read(self, who, command):
        """Through the tool, whose output has a budget. Only what the text holds counts as shown."""
        self.start(who)
        text = self.machine.tool(who, *command).text
        assert len(text.encode()) <= 8000
        mine = {key: message for key, message in self.open_mail().items() if message["to"] == who}
        for key, message in mine.items():
            if message["is_stale"] and command[0] == "in":
                message["state"] = "closed"
            elif message["opening"] in text:
                self.saw(key)

    @rule(key=messages, who=actor)
    def ack(self, key, who):
        message = self.mail[key]
        outcome = self.run(who := who or message["to"], "ack", key)
        if code := self.refusal(message, who):
            assert outcome == code
        else:
            message["is_shown"] = True
            message["state"] = "needs_info" if message["state"] == "needs_info" else "acked"

    def answered(self, sent, who, key, asks_back):
        """Beside the message that it names, a reply finishes only what its sender saw from that asker."""
        message = self.mail[key]
        for other in (self.mail[each] for each in sent["answers"] if each != key):
            assert (other["thread"], other["to"], other["is_shown"]) == (message["thread"], who, True)
            assert self.heir(other["from"]) == self.heir(message["from"])
        is_owed = any(self.mail[each]["is_owed"] for each in sent["answers"])
        run = 0 if is_owed or sent["requires_reply"] else message["run"] + 1
        assert run <= LONGEST_CHATTER
        for each in sent["answers"]:
            assert self.mail[each]["state"] in OPEN
            self.mail[each] |= {
                "state": "needs_info" if asks_back else "replied",
                "is_shown": True,
                "answer": sent["id"],
            }
        return self.record(sent, who, message["from"], run=run)

    @rule(
        target=messages,
        key=messages,
        who=actor,
        flags=st.sampled_from([(), (), ("--needs-info",), ("--kind", "question")]),
    )
    def reply(self, key, who, flags):
        message = self.mail[key]
        outcome = self.run(who := who or message["to"], "reply", key, self.body(), *flags)
        if code := self.refusal(message, who):
            assert outcome == code
            return key
        if outcome == "E_HOPS":
            assert (message["run"], message["is_owed"], flags) == (LONGEST_CHATTER, False, ())
            return key
        assert key in outcome["answers"]
        return self.answered(outcome, who, key, "--needs-info" in flags)

    @rule(target=messages, key=messages)
    def chatter(self, key):
        """Two sessions that answer whatever comes run down."""
        for _ in range(LONGEST_CHATTER + len(self.open_mail()) + 2):
            key, last = self.reply(key, None, ()), key
            if key == last:
                return key
        raise AssertionError("it never ends")

    @rule(
        target=messages,
        pair=st.permutations(NAMES),
        rounds=st.integers(1, 4),
        way=st.sampled_from(["first", "newest", "out"]),
    )
    def clarify(self, pair, rounds, way):
        asker, worker, _ = pair
        self.start(worker)
        newest = asked = self.ask(asker, worker, False, None, "")
        for _ in range(rounds):
            asked_back = self.reply(newest, worker, ("--needs-info",))
            assert self.wait(asked) == asked_back
            newest = self.reply(asked_back, asker, ())
            assert self.wait(asked_back) == newest
        if way == "out":
            answer = self.answered(
                self.run(worker, "send", asker, self.body(), "--reply-to", newest), worker, newest, False
            )
        else:
            answer = self.reply(asked if way == "first" else newest, worker, ())
        assert self.wait(asked) == self.wait(newest) == answer
        return answer

    @rule(key=messages)
    def waits(self, key):
        self.wait(key)

    def wait(self, key):
        message = self.mail[key]
        outcome = self.run(who := self.heir(message["from"]), "wait", key, "--timeout", "0")
        answer = self.mail.get(message["answer"])
        if message["state"] in ("removed", "closed"):
            assert outcome == ("E_NOT_FOUND" if message["state"] == "removed" else "E_NO_ANSWER")
        elif answer and (message["state"] == "replied" or answer["state"] in OPEN):
            assert outcome["id"] == message["answer"]
            if answer["to"] == who and answer["state"] in OPEN:
                self.saw(outcome["id"])
            return outcome["id"]
        else:
            assert outcome in ("E_TIMEOUT", "E_NO_ANSWER")
            assert outcome == "E_TIMEOUT" or message["to"] not in self.locks
        return None

    @rule(key=messages, who=actor | st.just("human"))
    def close(self, key, who):
        message = self.mail[key]
        outcome = self.run(who := who or message["to"], "close", key)
        if message["state"] == "removed":
            assert outcome == "E_NOT_FOUND"
        elif who not in (message["to"], message["from"], self.heir(message["from"]), "human"):
            assert outcome == "E_NOT_RECIPIENT"
        elif message["state"] in OPEN:
            message["state"] = "closed"

    def every_owed_reply_can_be_given(self):
        for key, message in self.open_mail().items():
            if message["is_owed"] and message["state"] in OPEN:
                assert self.reply(key, None, ()) != key
                assert self.heir(message["from"]) not in self.forgotten

    # Claims and tasks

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
        elif task["owner"] in self.locks and who not in (task["owner"], self.heir(task["owner"])):
            assert outcome == "E_TAKEN"
        else:
            task |= {"status": "doing", "owner": who}

    @rule(remote=st.sampled_from(REMOTES))
    def change_remote(self, remote):
        if self.remote:
            self.machine.git("remote", "remove", "origin")
        if remote:
            self.machine.git("remote", "add", "origin", remote)
        self.remote = remote
        listed = self.machine.json(None, "claims")
        assert sorted((claim["holder"], claim["path"]) for claim in listed) == sorted(self.claims)
        unfinished = {key for key in self.tasks if not self.is_finished(key)}
        assert set(ids(self.machine.json(None, "task", "list"))) == unfinished

    # Time

    def pass_time(self, seconds):
        self.machine.seconds_ahead += seconds
        self.claims = {key: until for key, until in self.claims.items() if until > self.machine.seconds_ahead}

    @rule()
    def ten_minutes_pass(self):
        self.pass_time(600)

    @rule()
    def collect_after_a_month(self):
        self.pass_time(31 * DAY)
        unfinished = {message["thread"] for message in self.open_mail().values()}
        self.machine.json(None, "gc")
        for message in self.mail.values():
            message["is_stale"] = message["is_shown"] and not message["is_owed"]
            if message["thread"] not in unfinished:
                message["state"] = "removed"
            elif message["state"] in OPEN and message["to"] not in self.locks:
                message["state"] = "closed"
        self.forgotten = set(NAMES) - set(sessions.all_ids(self.machine.store))
        assert not self.forgotten & {*self.locks, *(message["from"] for message in self.open_mail().values())}
        self.forward = {former: heir for former, heir in self.forward.items() if former not in self.forgotten}
        assert not self.forgotten & set(self.forward.values())
        self.lead = None if self.lead in self.forgotten else self.lead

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
        # The last field is the rule that mail is marked if, and only if, it was shown.
        assert sorted(
            (m["id"], m["to"]["session_id"], m["state"], bool(m["delivered_at"])) for m in peer_mail
        ) == sorted(
            (key, m["to"], m["state"], m["is_shown"])
            for key, m in self.mail.items()
            if m["state"] != "removed"
        )
        assert sorted((claim["holder"], claim["path"]) for claim in claims.read(store)) == sorted(self.claims)
        assert {t["id"]: (t["status"], t["owner"], t["blocked_by"]) for t in tasks.listed(store)} == {
            key: (task["status"], task["owner"], self.blockers(key))
            for key, task in self.tasks.items()
            if not self.is_finished(key)
        }


TestHistory = History.TestCase
TestHistory.settings = effort(30, stateful_step_count=50)
