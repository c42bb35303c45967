"""The stores that commands are timed on. Each is read back through dia before it is used."""

import os
import random
import secrets
from contextlib import contextmanager
from unittest import mock

from benchmarks.cloning import clone_events, clone_files
from benchmarks.sampling import sentence, word
from dia import Client
from dia.core.base import times
from dia.core.work import claims, ledger

ME, PEER = "agent-timed", "agent-peer"

FINISHED_MESSAGES, ENDED_SESSIONS, CLAIM_EVENTS, DONE_TASKS = 100_000, 1_000, 100_000, 10_000
OPEN_MESSAGES, THREAD_LENGTH, LIVE_SESSIONS, OPEN_TASKS = 1_000, 1_000, 1_000, 10_000


class Scene:
    """A small store: two live sessions, a finished conversation, a claim, a done task and an open one.

    This process holds their presence, so no watcher competes with the command that is timed.
    """

    def __init__(self, dia):
        self.dia = dia
        self.go_live(ME, PEER)
        self.me, self.peer = self.client(ME), self.client(PEER)
        self.last_in_thread = self.converse(ME, PEER)
        self.finished_messages = 2
        self.done_task = self.finish_task(ME)
        self.open_task = self.peer.add_task(word())
        self.claim = self.peer.claim(f"docs/{word()}.md")["claims"][0]

    def client(self, session):
        return Client(session, root=self.dia.root, cwd=self.dia.project)

    def go_live(self, *sessions):
        for session in sessions:
            self.dia.callback(os.close, self.dia.host(session))

    def come_and_go(self, *sessions):
        for session in sessions:
            os.close(self.dia.host(session))
            self.dia.end(session)

    def converse(self, asker, answerer):
        """Two finished messages. Returns the second."""
        question = self.dia.ask(asker, answerer, body=sentence())
        self.dia.json(answerer, "in")
        answer = self.dia.json(answerer, "reply", question, "--body", sentence())
        self.dia.json(asker, "in")
        return self.dia.json(asker, "close", answer["id"])

    def finish_task(self, session):
        task = self.dia.json(session, "task", "add", sentence(), "--judge", sentence())
        self.dia.json(session, "task", "take", task["id"])
        return self.dia.json(session, "task", "done", task["id"], "--evidence", sentence())


@contextmanager
def _building(dia, age=0):
    dia.seconds_ahead = -age
    with mock.patch.object(os, "fsync", lambda fd: None):
        yield
    dia.seconds_ahead = 0
    # Or the first timed fsync would pay for all of it.
    os.sync()


def _id_like(example):
    prefix, _, rest = example.partition("-")
    return f"{prefix}-{secrets.token_hex(len(rest))[: len(rest)]}"


def _thread_stem(message):
    """What a thread's id shares with those of its messages."""
    return message["thread_id"].removeprefix("th-")


def _new_stems(old, count):
    return (f"{number:0{len(old)}x}" for number in random.sample(range(16 ** len(old)), count))


def _add_finished_mail(scene, ended, count):
    def parties():
        # The timed session has a long history of its own.
        return random.sample([ME, random.choice(ended)] if random.random() < 0.2 else ended, 2)

    stem = _thread_stem(scene.converse(*ended[:2]))
    copies = ((new, *parties()) for new in _new_stems(stem, count // 2 - 1))
    clone_files(scene.dia.root, (stem, *ended[:2]), copies)


def _add_old_claims(scene, ended, events):
    """Half of the events are claims that expired, and half are claims and their releases."""
    for is_released, count in ((False, events // 2), (True, -(-events // 4))):
        name = word()
        (claim,) = scene.dia.json(ended[0], "claim", f"src/{name}.py", "--reason", sentence())["claims"]
        if is_released:
            scene.dia.json(ended[0], "unclaim", claim["id"])
        copies = ((_id_like(claim["id"]), word(), random.choice(ended)) for _ in range(count - 1))
        clone_events(scene.dia.store, claims.JOURNAL, (claim["id"], name, ended[0]), copies)


def _add_done_tasks(scene, ended, count):
    task = scene.finish_task(ended[0])
    copies = ((_id_like(task["id"]), sentence(), random.choice(ended)) for _ in range(count - 1))
    clone_events(scene.dia.store, ledger.JOURNAL, (task["id"], task["title"], ended[0]), copies)


def with_history(scene, scaled):
    dia, ended = scene.dia, [f"ended-{word()}" for _ in range(scaled(ENDED_SESSIONS))]
    messages, events, tasks = 2 * scaled(FINISHED_MESSAGES // 2), scaled(CLAIM_EVENTS), scaled(DONE_TASKS)
    scene.finished_messages += messages
    # Old enough that claims have expired, and too young for `dia gc`.
    with _building(dia, age=2 * times.DAY):
        scene.come_and_go(*ended)
        _add_finished_mail(scene, ended, messages)
        _add_old_claims(scene, ended, events)
        _add_done_tasks(scene, ended, tasks)
    assert dia.json(ME, "stats")["sent"] == scene.finished_messages
    for message in dia.json(random.choice(ended), "in", "--all"):
        assert [each["state"] for each in scene.me.thread(message["id"])] == ["replied", "closed"]
    assert sum(each["presence"] == "ended" for each in scene.me.who(ended=True)) == len(ended)
    assert len(scene.me.who()) == 2
    assert sum(claim["expired"] for claim in dia.json(ME, "claims", "--all")) == events // 2
    assert len(scene.me.claims()) == len(scene.me.tasks()) == 1
    assert sum(task["status"] == "done" for task in dia.json(ME, "task", "list", "--all")) == tasks + 1
    return scene


def add_open_tasks(scene, count):
    """The first half is one chain. Each of the others waits for a random earlier task."""
    first = scene.me.add_task(sentence(), depends=[scene.open_task["id"]])
    ids, copies = [scene.open_task["id"], first["id"]], []
    while len(ids) < count:
        dependency = ids[-1] if len(ids) < count / 2 else random.choice(ids)
        ids.append(_id_like(first["id"]))
        copies.append((ids[-1], sentence(), dependency))
    clone_events(scene.dia.store, ledger.JOURNAL, (first["id"], first["title"], ids[0]), copies)
    assert [task["id"] for task in scene.me.tasks()] == ids
    return ids


def with_open_work(scene, scaled):
    thread = scene.last_in_thread["thread_id"]
    with _building(scene.dia):
        scene.go_live(*(f"live-{word()}" for _ in range(scaled(LIVE_SESSIONS) - 2)))
        for _ in range(scaled(OPEN_MESSAGES)):
            scene.peer.send(ME, word(), sentence())
        # Reading marks it, so that every sample meets the same inbox.
        assert len(scene.me.inbox()) == scaled(OPEN_MESSAGES)
        for _ in range(scaled(THREAD_LENGTH) - 2):
            (scene.last_in_thread,) = scene.me.send(PEER, word(), sentence(), thread=thread)
        add_open_tasks(scene, scaled(OPEN_TASKS))
    assert len(scene.me.thread(thread)) == scaled(THREAD_LENGTH)
    assert len(scene.me.who()) == scaled(LIVE_SESSIONS)
    return scene


def describe_history(scaled):
    return (
        f"{scaled(FINISHED_MESSAGES):,} finished messages, {scaled(ENDED_SESSIONS):,} ended sessions, "
        f"{scaled(CLAIM_EVENTS):,} old claim events and {scaled(DONE_TASKS):,} done tasks"
    )


def describe_open_work(scaled):
    return (
        f"{scaled(OPEN_MESSAGES):,} open messages in the caller's inbox, a thread of "
        f"{scaled(THREAD_LENGTH):,} that the caller sent, {scaled(LIVE_SESSIONS):,} live sessions and "
        f"{scaled(OPEN_TASKS):,} open tasks"
    )
