"""A store with some of everything in it, and the commands that the fault tests run on it."""

import os
import re
import shutil

import orjson

from dia.commands.engine import runner
from dia.commands.engine.request import Request, Streams
from dia.commands.upkeep import v1_mail
from dia.core.mail import following, mailbox, threads
from dia.core.sessions import sessions
from dia.core.sessions.identity import Identity
from dia.core.store import layout
from dia.core.work import claims, follow_up, tasks
from tests.support import FIXTURES, PROGRAM

LARGE = "x" * 70_000

# Each line is a session and its command. `{name}` stands for an id that `build` returns.
READING = (
    *("web in", "web in --all", "web in --legacy", "web who --all", "api sent --all", "web show {large}"),
    *("web thread {asked}", "web claims --all", "web claims src/a.py", "web task list --all", "web graph"),
    *("web task show {second}", "web wait --timeout 0", "web msg agents", "web gc --dry-run"),
    *(
        "human status",
        "human stats",
        "human log",
        "web search Well",
        "human peek api",
        "web task show {reviewed}",
    ),
)
WRITING = (
    "new whoami",
    "web whoami --name Renamed",
    "web whoami --handle lead",
    "api out --to web --subject New Hello",
    "api out --to web --subject New {LARGE} --kind question --deadline 9d --idempotency-key new",
    "api out --to docs --subject New Hello --reply-to {asked}",
    "api out --to web --to docs --subject New Hello",
    "web in",
    "web ack {asked} --note soon",
    "web reply {asked} Yes",
    "web reply {asked} Which? --needs-info",
    "web reply {clarified} Done",
    "web out --to api Yes --reply-to {asked}",
    "human close {asked}",
    "web close {asked} --reason escalated",
    "api close {large}",
    "docs adopt @lead",
    "web claim src/a.py",
    "web claim lib/a.py --force",
    "api unclaim src",
    "human unclaim src",
    "api task add Third --owner docs",
    "api task link {first} --touches lib",
    "web task unlink {second} --depends {first}",
    "docs task take",
    "api task assign {first} --to docs",
    "api task done {first} --judge tests --evidence passed",
    "api task edit {first} --title Renamed --priority 0",
    "api task accept {reviewed}",
    "api task reject {reviewed} --reason untested",
    "api task release {reviewed}",
    "web task status {second} blocked --reason waiting",
    "api task import {issues}",
    "api follow {second}",
    "human adopt @lead --to docs",
    "human say web Carry on",
    "api gc --older-than 0",
    "api msg migrate",
)


def build(machine):
    shutil.copytree(FIXTURES / "legacy", machine.root)
    machine.register("api", "web", "docs")
    lock = machine.host("old")
    machine.json("old", "whoami", "--handle", "lead")
    names = {
        "asked": machine.ask("api", "web", "--deadline", "1d"),
        "large": machine.send("api", "web", LARGE, "--idempotency-key", "large")["id"],
        "first": machine.json("api", "task", "add", "First")["id"],
    }
    second = ("task", "add", "Second", "--owner", "web", "--depends", names["first"], "--touches", "src")
    names["second"] = machine.json("web", *second)["id"]
    names["reviewed"] = machine.json("api", "task", "add", "In review", "--owner", "docs")["id"]
    machine.json("docs", "task", "status", names["reviewed"], "review")
    machine.json("web", "follow", names["reviewed"])
    issues = [{"id": key, "title": f"Issue {key}", "status": "open"} for key in ("a", "b")]
    names["issues"] = machine.project / "issues.jsonl"
    names["issues"].write_bytes(b"\n".join(map(orjson.dumps, issues)))
    machine.json("docs", "close", machine.send("api", "docs", LARGE)["id"])
    asked_back = machine.json("web", "reply", machine.ask("docs", "web"), "Which?", "--needs-info")["id"]
    names["clarified"] = machine.json("docs", "reply", asked_back, "That one")["id"]
    machine.json("web", "wait", asked_back)
    machine.ask("api", "@lead")
    machine.ask("old", "docs")
    machine.json("old", "task", "add", "Left behind", "--owner", "old")
    for holder, path in (("api", "src"), ("old", "lib"), ("web", "released")):
        machine.json(holder, "claim", path)
    machine.json("web", "unclaim", "released")
    os.close(lock)
    machine.end("old")
    return {name: str(value) for name, value in names.items()}


def words(machine, line):
    return line.format(**machine.names, LARGE=LARGE).split()


class _WithInput(Streams):
    def read(self, most):
        return b"From stdin"


def attempt(machine, session, *words):
    """Fails unless the command ends in a result or a refusal that can be printed."""
    request = Request(PROGRAM, machine.store, str(machine.project), words, Identity(session))
    response = runner.execute(request._replace(rights=machine.rights, streams=_WithInput()))
    assert orjson.dumps([response.value, response.text, response.notes])


def facts(machine):
    """What the store says, apart from ids and times, once a command has had the chance to mend it."""
    store, found = machine.store, []
    machine.json(None, "task", "show", machine.names["first"])
    follow_up.catch_up(store)
    # Inboxes first: looking a message up by its id would mend what a plain `dia in` must not get wrong.
    for owner in mailbox.owners(store):
        found += [("inbox", owner, message["subject"]) for message in mailbox.inbox(store, owner)]
    stored = {
        key for place in (layout.INBOXES, layout.FINISHED) for key, _ in threads.stored_ids(store, place)
    }
    for message in threads.get_all(store, stored):
        parties = (message["from"]["session_id"], message["to"]["session_id"])
        found.append(
            (*parties, message["subject"], len(threads.whole(store, message)["body"]), message["state"])
        )
    for session in (sessions.get(store, key) for key in sessions.all_ids(store)):
        found.append([session[field] for field in ("session_id", "display_name", "handle", "forward_to")])
        found += [
            ("sent", session["session_id"], m["subject"])
            for m in mailbox.sent_open(store, session["session_id"])
        ]
    found += [(claim["path"], claim["holder"]) for claim in claims.read(store)]
    fields = ("title", "status", "owner", "deps", "touches", "priority")
    found += [[task[field] for field in fields] for task in tasks.listed(store, finished=True)]
    found += [
        ("follows", following.followers(store, "tasks", key))
        for key in following.followed(store, "tasks")
        if following.followers(store, "tasks", key)
    ]
    found += [message["subject"] for message in v1_mail.copies(store)]
    return sorted(re.sub(r"\b[mt]-[0-9a-z]{8}[-\w]+", "ID", str(fact)) for fact in found)
