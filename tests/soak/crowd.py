"""Hosts, senders, readers and gc as real processes on one store, and something that kills them."""

import itertools
import random
import re
import subprocess
import threading
from collections import Counter, defaultdict, deque
from contextlib import suppress

import orjson

# Senders wait while this much mail is unseen, as agents would.
BACKLOG = 300
# A retry may meet these: its first try has landed, or a lock's holder is waiting for the processor.
EXPECTED_REFUSALS = ("E_STATE", "E_BUSY")


class Died(Exception):
    pass


class Bridge:
    def __init__(self, process):
        self.process, self.events = process, deque()

    def read(self):
        line = self.process.stdout.readline()
        if not line.endswith(b"\n"):
            raise Died
        return orjson.loads(line)

    def call(self, command, **params):
        try:
            self.process.stdin.write(orjson.dumps({"command": command, "params": params}) + b"\n")
        except BrokenPipeError, ValueError:
            raise Died from None
        while "event" in (line := self.read()):
            self.events.append(line)
        return line


class Crowd:
    def __init__(self, machine, sessions, messages):
        self.machine, self.sessions, self.messages = machine, sessions, messages
        self.stopping = threading.Event()
        self.processes, self.threads, self.problems = [], [], []
        self.mortal, self.hosts, self.kills = {}, {}, Counter()
        self.numbers = itertools.count()
        # By a message's number: who was to get it, and the (session, id) pairs that it was seen as.
        self.confirmed, self.seen = {}, defaultdict(set)
        # What each session has seen and not yet finished: its id and whether to reply.
        self.unfinished = {session: {} for session in sessions}
        self.replies = set()
        self.tasks = defaultdict(list)

    def go(self, work, *arguments):
        def guarded():
            try:
                work(*arguments)
            except Exception as error:
                self.problems.append(repr(error))
                raise

        self.threads.append(threading.Thread(target=guarded, daemon=True))
        self.threads[-1].start()

    def start(self, role, *words, **options):
        process = self.machine.start(*words, start_new_session=True, **options)
        self.processes.append(process)
        if role:
            self.mortal[threading.get_ident()] = role, process
        return process

    def bridges(self, role):
        """A new bridge each time the last one has died."""
        while not self.stopping.is_set():
            with (self.machine.home / "bridges.log").open("ab") as log:
                process = self.start(role, "serve", "--stdio", stderr=log)
            process.stdin = process.stdin.detach()
            yield Bridge(process)
            process.stdin.close()
            assert process.wait() in (0, -9)
            process.stdout.close()

    def shell(self, role, *words):
        """What the command printed, or None if it was killed first."""
        process = self.start(role, *words, "--json")
        if random.random() < 0.5:
            with suppress(subprocess.TimeoutExpired):
                process.wait(random.uniform(0.03, 0.4))
            self.kill(role, process)
        printed, problem = process.communicate()
        assert process.returncode in (0, -9) or problem.startswith(b"E_BUSY"), problem
        return orjson.loads(printed) if printed.endswith(b"\n") and process.returncode != 1 else None

    def kill(self, role, process):
        if process.poll() is None:
            process.kill()
            self.kills[role] += 1

    def run(self, bridge, session, *words, or_else=None):
        answer = bridge.call("run", session=session, cwd=str(self.machine.project), args=words)
        assert answer["ok"] or answer["error"]["code"] in (*EXPECTED_REFUSALS, or_else), answer
        return answer

    def saw(self, session, message_id, body):
        if number := re.fullmatch(r"number (\d+)", body):
            self.seen[int(number[1])].add((session, message_id))
        elif body == "Yes":
            self.replies.add(message_id)
        self.unfinished[session][message_id] = bool(number) and int(number[1]) % 10 == 0

    def saw_notice(self, session, text):
        for message_id, body in re.findall(r"(?m)^(m-\S+) .*\n> .*\n> (.*)", text):
            self.saw(session, message_id, body)

    def finish(self, bridge, session):
        for message_id, replies in list(self.unfinished[session].items()):
            words = ("reply", message_id, "Yes") if replies else ("close", message_id)
            while self.run(bridge, session, *words).get("error", {}).get("code") == "E_BUSY":
                pass
            self.unfinished[session].pop(message_id, None)

    def turn(self, bridge, event):
        """A session only ever learns of mail from a notice, so mail that was marked unseen stays open."""
        session = event["session"]
        if event["wake"]:
            self.saw_notice(session, event["text"])
            bridge.call("busy", session=session)
            bridge.call("delivered", session=session, ids=event["ids"])
        elif (prompt := bridge.call("prompt", session=session))["ok"]:
            self.saw_notice(session, prompt["text"])
            bridge.call("delivered", session=session, ids=prompt["result"]["ids"])
        self.finish(bridge, session)
        while not bridge.call("idle", session=session)["ok"]:
            pass

    def host(self, sessions, role):
        for bridge in self.bridges(role):
            self.hosts[sessions[0]] = bridge.process
            with suppress(Died):
                for session in sessions:
                    while not bridge.call(
                        "attach", session=session, host="soak", cwd=str(self.machine.project)
                    )["ok"]:
                        pass
                    self.finish(bridge, session)
                while not self.stopping.is_set():
                    self.turn(bridge, bridge.events.popleft() if bridge.events else bridge.read())

    def letters(self):
        while (number := next(self.numbers)) < self.messages:
            while len(self.confirmed) - len(self.seen) > BACKLOG and not self.stopping.wait(0.05):
                pass
            sender, to = random.sample(self.sessions, 2)
            kind = "question" if number % 10 == 0 else "notify"
            words = ("out", "--to", to, "--subject", "Soak", f"number {number}", "--kind", kind)
            while number not in self.confirmed and not self.stopping.is_set():
                yield number, sender, to, (*words, "--idempotency-key", f"soak{number}")

    def tool_sender(self):
        letters = self.letters()
        for bridge in self.bridges("sender"):
            with suppress(Died):
                for number, sender, to, words in letters:
                    if (answer := self.run(bridge, sender, *words))["ok"]:
                        self.confirmed[number] = to, answer["result"]["id"]
                bridge.process.communicate()
                return

    def shell_sender(self):
        for number, sender, to, words in self.letters():
            if sent := self.shell("sender", *words, "--session", sender):
                self.confirmed[number] = to, sent["id"]
            self.stopping.wait(0.3)

    def reader(self):
        while not self.stopping.wait(0.3):
            session = random.choice(self.sessions)
            for message in self.shell("reader", "in", "--session", session) or ():
                if message["delivered_at"]:
                    # Finishing it here would hide mail that was marked and never shown.
                    continue
                self.saw(session, message["id"], message["body"])
                # Its host may be idle, with no cause for another turn.
                words = (
                    ("reply", message["id"], "Yes") if message["requires_reply"] else ("close", message["id"])
                )
                while self.machine.outcome(session, *words) == "E_BUSY":
                    pass
                self.unfinished[session].pop(message["id"], None)

    def worker(self, session):
        """Adds tasks under keys and finishes whichever it gets, and searches for each as it goes."""
        for bridge in self.bridges("worker"):
            with suppress(Died):
                while len(self.confirmed) < self.messages and not self.stopping.wait(0.1):
                    self.do_task(bridge, session)
                bridge.process.communicate()
                return

    def do_task(self, bridge, session):
        added = self.tasks[session]
        title = f"{session.replace('-', '')}job{len(added)}"
        answer = self.run(bridge, session, "task", "add", title, "--judge", "j", "--idempotency-key", title)
        if answer["ok"]:
            added.append(answer["result"]["id"])
            found = self.run(bridge, session, "search", title)
            assert not found["ok"] or added[-1] in found["text"], found
        # Another worker may have taken the last one.
        self.run(bridge, session, "task", "take", or_else="E_NOT_FOUND")
        for task in self.run(bridge, session, "task", "list", "--mine").get("result") or ():
            self.run(bridge, session, "task", "done", task["id"], "--evidence", session)

    def collector(self):
        while not self.stopping.wait(10):
            self.shell("gc", "gc", "--older-than", "90s")

    def killer(self):
        while len(self.confirmed) < self.messages and not self.stopping.wait(random.uniform(0, 2)):
            self.kill(*random.choice(list(self.mortal.values())))

    def stop(self):
        """Bridges end with their input."""
        self.stopping.set()
        for process in self.hosts.values():
            process.stdin.close()
        for thread in self.threads:
            thread.join(60)
