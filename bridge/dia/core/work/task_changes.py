"""Changing tasks. Every change goes through `Editor.commit`, and so by the rules in `statuses`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypedDict

from dia.core.base.errors import DiaError
from dia.core.base.text import check_filled, check_length
from dia.core.mail.intents import Letter
from dia.core.sessions import addresses, presence, sessions
from dia.core.store.store import Store
from dia.core.work import announcing, ledger, sleepers, statuses, task_news, tasks
from dia.core.work.journal import Event, Writer
from dia.core.work.ledger import JOURNAL, Recorded, Task
from dia.core.work.snapshot import Records
from dia.core.work.statuses import Move

BODY_LIMIT = 65_536
MOST_LINKS = 500


class Told(TypedDict):
    session_id: str
    woken: bool


class Changed(Task):
    told: list[Told]


class Outrun(DiaError):
    """Another machine changed the task first. The editor knows the task as it is now."""


class Editor:
    """One session's hold on the ledger. What it reads stays true until it commits."""

    def __init__(self, store: Store, log: Writer, known: Records[Recorded], me: str, force: bool) -> None:
        self.store, self.log, self.known, self.me, self.force = store, log, known, me, force

    def find(self, typed: str) -> Recorded:
        return tasks.find(self.store, self.known, typed)

    def is_me(self, session_id: str | None) -> bool:
        return session_id is not None and self.me in (session_id, sessions.heir_of(self.store, session_id))

    def is_anothers(self, task: Recorded) -> bool:
        owner = task["owner"]
        return owner is not None and not self.is_me(owner) and not presence.is_gone(self.store, owner)

    def is_in_charge(self, task: Recorded) -> bool:
        return self.me in (sessions.HUMAN, sessions.SYSTEM) or self.is_me(task["creator"])

    def taken(self, task: Recorded, hint: str) -> DiaError:
        owner = addresses.short(sessions.get_or_blank(self.store, task["owner"] or ""))
        return DiaError("E_TAKEN", f"{task['id']} belongs to {owner}", hint)

    def check(self, task: Recorded, move: Move) -> str:
        """The status that the move leads to. Raises if the task or the caller does not allow it."""
        status = statuses.after(task, move)
        if self.is_in_charge(task):
            return status
        if move == "accept" and (self.is_me(task["owner"]) or self.is_me(task["finished_by"])):
            hint = "Its creator or the person accepts it."
            raise DiaError("E_TASK", f"you cannot accept your own work on {task['id']}", hint)
        if self.is_anothers(task) and not self.force:
            raise self.taken(
                task, "Its owner, its creator or the person may change it. To overrule, add --force."
            )
        return status

    def result(self, task: Recorded, letters: Sequence[Letter] = ()) -> Changed:
        woken = {letter["to"] for letter in letters if letter["wake"]}
        told = [
            Told(session_id=to, woken=to in woken) for to in dict.fromkeys(each["to"] for each in letters)
        ]
        return {**ledger.derive(task, self.known), "told": told}

    def commit(self, move: Move, event: Event, *, quietly: bool = False) -> Changed:
        """A change that changes nothing is not recorded, so a retry tells nobody twice."""
        store, before = self.store, self.known.get(event["id"])
        event = {"ts": store.stamp(), **event, "by": self.me}
        task = ledger.apply(before, event)
        assert task
        if before and task | {"updated_at": before["updated_at"]} == before:
            return self.result(before)
        if store.is_linked():
            task = self._shared(move, event, before, task)
        self.known[task["id"]] = task
        letters = [] if quietly else task_news.of_change(store, self.me, move, before, task, event)
        if before:
            letters += task_news.of_waiting(store, self.me, self.known, before, task)
        occupied = task["owner"] if move == "take" else None
        with sleepers.waking(store, self.known, self.me, occupied) as wakes:
            announcing.append(self.log, [event], letters + wakes)
        if before:
            self._follow_up(move, before, task, letters)
        return self.result(task, letters + wakes)

    def _shared(self, move: Move, event: Event, before: Recorded | None, task: Recorded) -> Recorded:
        """Puts the change to the other machines, if they have the task. It may move the event's time on."""
        from dia.core.work import sharing

        if not sharing.is_shared(self.store, task):
            return task
        if before:
            event["ts"] = sharing.after(before, event["ts"])
            task = ledger.apply(before, event) or task
        verdict = sharing.propose(self.store, move, event, before, task)
        if verdict["refusal"] is None:
            return task
        if (real := verdict["task"]) and real != before:
            self.mirror([{"event": "mirror", "id": task["id"], "task": real, "by": real["owner"]}])
            raise Outrun("E_TAKEN", verdict["refusal"], f"See: dia task show {task['id']}")
        raise DiaError("E_TASK", verdict["refusal"], "`dia link status` lists the machines.")

    def mirror(self, events: Sequence[Event]) -> None:
        """Records what other machines have done. They have told those who are concerned."""
        befores = [self.known.get(event["id"]) for event in events]
        self.known.update({event["id"]: event["task"] for event in events})
        with sleepers.waking(self.store, self.known, self.me) as wakes:
            announcing.append(self.log, events, wakes)
        for before, event in zip(befores, events, strict=True):
            if before:
                self._follow_up("amend", before, event["task"], ())

    def _follow_up(self, move: Move, before: Recorded, task: Recorded, letters: Sequence[Letter]) -> None:
        is_over = not ledger.is_unfinished(task)
        with self.store.if_writable():
            if before["owner"] and (
                before["owner"] != task["owner"] or is_over or move in statuses.HANDING_IN
            ):
                _close_handoff(self.store, before["owner"], task)
            if (outcome := ledger.outcome(task)) and outcome != ledger.outcome(before):
                from dia.core.mail import following

                # Whoever this change wakes has had the one message.
                for letter in letters:
                    if letter["wake"]:
                        following.remove(self.store, "tasks", task["id"], letter["to"])
                following.task_finished(self.store, task["id"], task["title"], outcome)


def _close_handoff(store: Store, owner: str, task: Recorded) -> None:
    from dia.core.mail import handling, mailbox

    reason = "done" if task["owner"] == owner and task["status"] != "dropped" else "dropped"
    for message in mailbox.inbox(store, owner):
        if message["refs"].get("task") == task["id"] and message["idempotency_key"].endswith(
            f":{task_news.HANDOFF}"
        ):
            # In its sender's name, which sends no word that it went unanswered.
            handling.close_as(store, message["from"]["session_id"], [message["id"]], reason)


@contextmanager
def editing(store: Store, me: str, *, force: bool = False) -> Iterator[Editor]:
    with JOURNAL.writing(store) as log, JOURNAL.browsing(store) as known:
        yield Editor(store, log, known, me, force)


def new_id(*key: str | None) -> str:
    """Random, or always the same for one key."""
    if not key:
        return f"t-{os.urandom(5).hex()}"
    import hashlib

    return f"t-{hashlib.sha256(repr(key).encode()).hexdigest()[:10]}"


def _check_fields(fields: Event) -> None:
    if "title" in fields:
        check_filled("title", fields["title"] or "")
    for field in ("title", "judge", "role"):
        check_length(field, fields.get(field))
    check_length("body", fields.get("body"), BODY_LIMIT)
    if len(fields.get("deps", ())) + len(fields.get("touches", ())) > MOST_LINKS:
        raise DiaError("E_TOO_LARGE", f"the limit is {MOST_LINKS} links at once", "Add them in parts.")


def _whole_ids(editor: Editor, typed: Sequence[str], as_they_are: Sequence[str] = ()) -> list[str]:
    return list(dict.fromkeys(each if each in as_they_are else editor.find(each)["id"] for each in typed))


def add(editor: Editor, fields: Event, key: str | None = None) -> Changed:
    """`fields` are those of `ledger.EDITABLE`, and `owner`, `deps`, `touches`, `scope` and `folder`."""
    _check_fields(fields)
    check_length("idempotency key", key)
    task_id = new_id(editor.me, key) if key else new_id()
    if key and (task_id in editor.known or JOURNAL.recall(editor.store, [task_id])):
        return editor.result(editor.find(task_id))
    deps = _whole_ids(editor, fields["deps"])
    return editor.commit("add", {"event": "add", "id": task_id, **fields, "status": "todo", "deps": deps})


def edit(editor: Editor, typed: str, fields: Event) -> Changed:
    """Empty text clears a field."""
    if not fields:
        hint = "Give --title, --body, --judge, --priority or --role."
        raise DiaError("E_USAGE", "there is nothing to change", hint)
    _check_fields(fields)
    editor.check(task := editor.find(typed), "amend")
    cleared = {field: None for field, value in fields.items() if value == ""}
    return editor.commit("amend", {"event": "edit", "id": task["id"], **fields, **cleared})


def link(editor: Editor, typed: str, deps: Sequence[str], touches: Sequence[str], *, undo: bool) -> Changed:
    _check_fields({"deps": deps, "touches": touches})
    editor.check(task := editor.find(typed), "amend")
    # Older ledgers end a folder with a slash.
    spelt = [path for path in task["touches"] if undo and path.rstrip("/") in touches]
    event = {
        "event": "unlink" if undo else "link",
        "id": task["id"],
        "deps": _whole_ids(editor, deps, task["deps"]),
        "touches": list(dict.fromkeys([*touches, *spelt])),
    }
    return editor.commit("amend", event)


def assign(editor: Editor, typed: str, owner: str) -> Changed:
    editor.check(task := editor.find(typed), "assign")
    return editor.commit("assign", {"event": "assign", "id": task["id"], "owner": owner})


def take(editor: Editor, typed: str) -> Changed:
    task = editor.find(typed)
    statuses.after(task, "take")
    if editor.is_anothers(task) and not editor.force:
        raise editor.taken(task, "Take another with `dia task take`. To take this one from it, add --force.")
    return editor.commit("take", {"event": "status", "id": task["id"], "status": "doing", "owner": editor.me})


def take_first(editor: Editor, first_ready: Callable[[], str]) -> Changed:
    while True:
        with suppress(Outrun):
            return take(editor, first_ready())


def give_worktree(editor: Editor, typed: str, folder: str | None) -> Changed:
    editor.check(task := editor.find(typed), "assign")
    return editor.commit("amend", {"event": "worktree", "id": task["id"], "worktree": folder})


def land(editor: Editor, task_id: str, commit: str) -> Changed:
    """Records a landing by dia, which accepts the task."""
    status = statuses.after(editor.find(task_id), "land")
    event = {"event": "status", "id": task_id, "status": status, "unlanded": False, "landed": commit}
    return editor.commit("land", event)


def note_landed(editor: Editor, task_id: str, commit: str | None) -> Changed:
    """Records that nothing is left to land: the work reached the default branch in some other way."""
    event = {"event": "worktree", "id": editor.find(task_id)["id"], "unlanded": False, "landed": commit}
    return editor.commit("amend", event, quietly=True)
