"""What an agent can do, from Python. Each method runs a command, and returns what `--json` prints."""

import os
from collections.abc import Sequence
from typing import Any, Literal, cast

from dia import outside
from dia.commands.engine import runner
from dia.commands.engine.model import Right
from dia.commands.engine.request import Program, Request, Values
from dia.commands.mail.send import Posted
from dia.commands.person.follow import Followed
from dia.commands.person.log import Entry
from dia.commands.person.peek import Peeked
from dia.commands.person.search import Found
from dia.commands.sessions.who import Listed
from dia.commands.status.status import Status
from dia.commands.work.claims import Claimed, Held
from dia.commands.work.task_lists import Shown
from dia.commands.worktrees.looking import Checked, Described, Diff
from dia.commands.worktrees.making import Made, Pruned, Removed
from dia.core.base import vocabulary
from dia.core.base.errors import DiaError
from dia.core.mail.envelope import Message
from dia.core.sessions import identity
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store, root_from
from dia.core.upkeep.adoption import Taken
from dia.core.work.claims import Claim
from dia.core.work.graph import Graph
from dia.core.work.ledger import Task
from dia.core.work.task_changes import Changed
from dia.core.work.task_import import Imported
from dia.worktrees.gate import Verdict
from dia.worktrees.landing import Landed

__all__ = ["Claim", "Client", "DiaError", "Message", "Posted", "Session", "Task"]

# Seconds, or what the command line takes: `30m`, or an ISO 8601 time.
When = float | str
Path = str | os.PathLike[str]

# All clients share one watcher.
_PROGRAM = Program()


def _when(value: When | None) -> str | None:
    return value if value is None or isinstance(value, str) else f"{max(0, value):.3f}s"


def _number(value: int | None) -> str | None:
    return None if value is None else str(value)


def _paths(paths: Path | Sequence[Path]) -> list[str]:
    return [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


class Client:
    """One session. It holds nothing open, and threads may share it. A refusal raises `DiaError`."""

    def __init__(
        self, session: str | None = None, *, root: Path | None = None, cwd: Path | None = None
    ) -> None:
        """By default the session is `DIA_SESSION_ID`, and the root `DIA_ROOT` or `~/.dia`."""
        self._session = session
        self._candidates = identity.candidates(os.environ, {})
        self._root = root_from(os.environ) if root is None else os.path.abspath(root)
        self._cwd = os.path.abspath(cwd or ".")
        # A script that an agent runs has that agent's rights.
        self._rights: tuple[Right, ...] = (
            ("machine",) if outside.is_agents_shell() else ("machine", "oversight")
        )
        # What the last call noticed on its way, such as a damaged file.
        self.notes: list[str] = []

    def _run(self, command: str, **options: object) -> Any:
        values = Values(command, {"session": self._session, **options})
        request = Request(
            _PROGRAM,
            Store(self._root, find_outside=outside.find),
            self._cwd,
            values,
            None,
            self._candidates,
            self._rights,
        )
        response = runner.execute(request._replace(wants="value"))
        self.notes = list(response.notes)
        return response.result()

    def whoami(self, *, name: str | None = None, handle: str | None = None) -> Session:
        return cast(Session, self._run("whoami", name=name, handle=handle))

    def who(self, *, repo: bool = False, ended: bool = False) -> list[Listed]:
        return cast(list[Listed], self._run("who", repo=repo, everyone=ended))

    def status(self) -> Status:
        return cast(Status, self._run("status"))

    def adopt(self, address: str, *, to: str | None = None, force: bool = False) -> Taken:
        return cast(Taken, self._run("adopt", old=address, to=to, force=force))

    def peek(self, address: str) -> Peeked:
        return cast(Peeked, self._run("peek", address=address))

    def follow(self, address_or_task_id: str) -> Followed:
        return cast(Followed, self._run("follow", target=address_or_task_id))

    def search(self, *words: str, limit: int | None = None) -> list[Found]:
        return cast(list[Found], self._run("search", terms=words, limit=_number(limit)))

    def log(
        self,
        *,
        since: When | None = None,
        sender: str | None = None,
        recipient: str | None = None,
        task: str | None = None,
        limit: int | None = None,
    ) -> list[Entry]:
        parties = {"sender": sender, "recipient": recipient}
        return cast(
            list[Entry], self._run("log", since=_when(since), task=task, limit=_number(limit), **parties)
        )

    def send(
        self,
        to: str | Sequence[str],
        subject: str | None,
        body: str,
        *,
        kind: vocabulary.Kind = "notify",
        deadline: When | None = None,
        reply_to: str | None = None,
        thread: str | None = None,
        refs: dict[str, str] | None = None,
        idempotency_key: str | None = None,
        wake: bool | None = None,
    ) -> list[Posted]:
        """One message for each recipient, however many `to` stands for."""
        sent = self._run(
            "out",
            body=body,
            to=to,
            subject=subject,
            kind=kind,
            deadline=_when(deadline),
            reply_to=reply_to,
            thread=thread,
            ref=[f"{name}={value}" for name, value in (refs or {}).items()],
            idempotency_key=idempotency_key,
            wake=wake,
            no_wake=wake is False,
        )
        return sent if isinstance(sent, list) else [sent]

    def ask(self, to: str, subject: str, body: str, *, timeout: When = 100) -> Message:
        """Sends a question, and blocks for its answer."""
        answer = self._run("out", body=body, to=to, subject=subject, kind="question", wait=_when(timeout))
        return cast(Message, answer)

    def wait_for_answer(self, message_id: str, *, timeout: When = 100) -> Message:
        return cast(Message, self._run("wait", message_id=message_id, timeout=_when(timeout)))

    def wait_for_mail(self, *, timeout: When = 100) -> list[Message]:
        return cast(list[Message], self._run("wait", timeout=_when(timeout)))

    def inbox(self, *, unread: bool = False) -> list[Message]:
        return cast(list[Message], self._run("in", unread=unread))

    def reply(
        self,
        message_id: str,
        body: str,
        *,
        needs_info: bool = False,
        kind: Literal["reply", "question"] = "reply",
    ) -> Posted:
        return cast(
            Posted, self._run("reply", message_id=message_id, body=body, needs_info=needs_info, kind=kind)
        )

    def ack(self, message_id: str, *, note: str | None = None) -> Message:
        return cast(Message, self._run("ack", message_ids=message_id, note=note))

    def close(self, message_id: str, *, reason: str = "done") -> Message:
        return cast(Message, self._run("close", message_ids=message_id, reason=reason))

    def show(self, message_id: str) -> Message:
        return cast(Message, self._run("show", message_id=message_id))

    def sent(self) -> list[Message]:
        return cast(list[Message], self._run("sent"))

    def thread(self, thread_or_message_id: str) -> list[Message]:
        return cast(list[Message], self._run("thread", thread_id=thread_or_message_id))

    def claim(
        self, *paths: Path, reason: str | None = None, ttl: When = "4h", force: bool = False
    ) -> Claimed:
        made = self._run("claim", paths=_paths(paths), reason=reason, ttl=_when(ttl), force=force)
        return cast(Claimed, made)

    def claims(self, *paths: Path, mine: bool = False) -> list[Held]:
        return cast(list[Held], self._run("claims", paths=_paths(paths), mine=mine))

    def unclaim(self, *paths_or_ids: Path, force: bool = False) -> list[Claim]:
        return cast(list[Claim], self._run("unclaim", names=_paths(paths_or_ids), force=force))

    def add_task(
        self,
        title: str,
        *,
        body: str | None = None,
        priority: int = 2,
        owner: str | None = None,
        depends: Sequence[str] = (),
        touches: Sequence[Path] = (),
        judge: str | None = None,
        role: str | None = None,
        idempotency_key: str | None = None,
    ) -> Changed:
        text = {"title": title, "body": body, "judge": judge, "role": role, "priority": str(priority)}
        links = {"depends": depends, "touches": _paths(touches)}
        return self._change("add", None, owner=owner, idempotency_key=idempotency_key, **text, **links)

    def _change(self, verb: str, task_id: str | None, **options: object) -> Changed:
        return cast(Changed, self._run(f"task {verb}", task_id=task_id, **options))

    def task(self, task_id: str) -> Shown:
        return cast(Shown, self._run("task show", task_id=task_id))

    def tasks(self, *, mine: bool = False, ready: bool = False) -> list[Task]:
        return cast(list[Task], self._run("task list", mine=mine, ready=ready))

    def take_task(
        self, task_id: str | None = None, *, role: str | None = None, force: bool = False
    ) -> Changed:
        return self._change("take", task_id, role=role, force=force)

    def edit_task(
        self,
        task_id: str,
        *,
        title: str | None = None,
        body: str | None = None,
        judge: str | None = None,
        priority: int | None = None,
        role: str | None = None,
        force: bool = False,
    ) -> Changed:
        """Changes what is given. Empty text clears a field."""
        return self._change(
            "edit",
            task_id,
            title=title,
            body=body,
            judge=judge,
            priority=_number(priority),
            role=role,
            force=force,
        )

    def assign_task(self, task_id: str, to: str, *, force: bool = False) -> Changed:
        return self._change("assign", task_id, to=to, force=force)

    def release_task(self, task_id: str, *, force: bool = False) -> Changed:
        return self._change("release", task_id, force=force)

    def finish_task(
        self, task_id: str, evidence: str | None = None, *, judge: str | None = None, force: bool = False
    ) -> Changed:
        return self._change("done", task_id, evidence=evidence, judge=judge, force=force)

    def accept_task(self, task_id: str, *, force: bool = False) -> Changed:
        return self._change("accept", task_id, force=force)

    def reject_task(self, task_id: str, reason: str, *, force: bool = False) -> Changed:
        return self._change("reject", task_id, reason=reason, force=force)

    def link_task(
        self, task_id: str, *, depends: Sequence[str] = (), touches: Sequence[Path] = (), force: bool = False
    ) -> Changed:
        return self._change("link", task_id, depends=depends, touches=_paths(touches), force=force)

    def unlink_task(
        self, task_id: str, *, depends: Sequence[str] = (), touches: Sequence[Path] = (), force: bool = False
    ) -> Changed:
        return self._change("unlink", task_id, depends=depends, touches=_paths(touches), force=force)

    def set_task_status(
        self,
        task_id: str,
        status: vocabulary.Status,
        *,
        evidence: str | None = None,
        judge: str | None = None,
        reason: str | None = None,
        force: bool = False,
    ) -> Changed:
        proof = {"evidence": evidence, "judge": judge, "reason": reason}
        return self._change("status", task_id, status=status, force=force, **proof)

    def import_tasks(self, file: Path) -> Imported:
        return cast(Imported, self._run("task import", file=os.fspath(file)))

    def graph(self, *, task: str | None = None, everything: bool = False) -> Graph:
        return cast(Graph, self._run("graph", task=task, everything=everything))

    def create_worktree(self, name: str, *, task: str | None = None, base: str | None = None) -> Made:
        return cast(Made, self._run("wt create", name=name, task=task, base=base))

    def worktrees(self) -> list[Described]:
        return cast(list[Described], self._run("wt list"))

    def worktree(self, name: str | None = None) -> Described:
        return cast(Described, self._run("wt status", name=name))

    def check_conflicts(self, *, everything: bool = False) -> Checked:
        return cast(Checked, self._run("wt check", everything=everything))

    def diff(self, address_or_name: str, path: Path | None = None) -> Diff:
        return cast(Diff, self._run("wt diff", name=address_or_name, path=path and os.fspath(path)))

    def gate(self, name: str | None = None, *, check: str | None = None) -> Verdict:
        return cast(Verdict, self._run("wt gate", name=name, check=check))

    def land(self, name: str | None = None, *, squash: bool = False, check: str | None = None) -> Landed:
        return cast(Landed, self._run("wt land", name=name, squash=squash, check=check))

    def clean_worktree(self, name: str, *, force: bool = False) -> Removed:
        return cast(Removed, self._run("wt clean", name=name, force=force))

    def prune_worktrees(self, *, apply: bool = False) -> Pruned:
        return cast(Pruned, self._run("wt prune-merged", apply=apply))
