"""Every command that an agent can run. The command line, the tool, MCP, completion and the docs read this."""

from collections.abc import Mapping
from typing import Any, Literal

from dia.commands.engine.model import Command, Param
from dia.core.base.vocabulary import CLOSE_REASONS, KINDS, STATUSES

DEFAULT_WAIT = "100s"


def _switch(name: str, help: str, keyword: str | None = None, *, shell_only: bool = False) -> Param:
    return Param(name, help, "switch", keyword=keyword, shell_only=shell_only)


def _command(
    name: str,
    handler: str,
    effect: Literal["read-only", "idempotent", "writes"],
    summary: str,
    *params: Param,
    in_tool: bool = True,
    alias: str | None = None,
) -> Command:
    aliases = (alias,) if alias else ()
    return Command(name, summary, f"dia.commands.{handler}", params, effect, True, True, in_tool, aliases)


_BODY = (
    Param("text", "the body, in place of --body", "optional"),
    Param("--body", "the body; - reads stdin", metavar="TEXT"),
    Param("--body-file", "copy the body from this file; - reads stdin", metavar="PATH", shell_only=True),
)
_MESSAGE = Param("message_id", "a message's id", metavar="ID")
_MESSAGES = Param("message_ids", "messages' ids", "many", "ID")
_TASK = Param("task_id", "a task's id", metavar="ID")
_LINKS = (
    Param("--depends", "tasks that it waits for", "any", "ID,ID"),
    Param("--touches", "paths that it changes", "any", "PATH,PATH"),
)
_JUDGE = Param("--judge", "how to tell that it is done", metavar="TEXT")
_PROOF = (
    Param("--evidence", "what you ran and saw", metavar="TEXT"),
    _JUDGE,
    Param("--reason", "a close reason, or for blocked any text", metavar="TEXT"),
)
_LIMIT = Param("--limit", "show at most this many; 0 shows all", metavar="N")
_DRY_RUN = _switch("--dry-run", "only say what would be done")

COMMANDS = (
    _command(
        "whoami",
        "sessions.who:whoami",
        "idempotent",
        "Register this session and print its record",
        Param("--name", "the name that others see"),
        Param("--handle", "become @HANDLE"),
    ),
    _command(
        "who",
        "sessions.who:who",
        "read-only",
        "List sessions",
        _switch("--all", "ended ones too", "everyone"),
        _switch("--repo", "only this repository's"),
        _LIMIT,
    ),
    _command(
        "out",
        "mail.send:out",
        "writes",
        "Send a message",
        Param("--to", "an id, the end of one, @handle, @repo, @all or @human", "many", "ADDRESS", True),
        Param("--subject", "one line", metavar="TEXT", required=True),
        *_BODY,
        Param("--kind", "what it is", choices=KINDS, default="notify"),
        _switch("--requires-reply", "a reply is owed, as it is for question and handoff"),
        Param("--deadline", "escalate if no reply has come by this time or duration", metavar="TIME"),
        Param("--reply-to", "go on from this message, and leave it as it is", metavar="ID"),
        Param("--thread", "add to this thread", metavar="ID"),
        Param("--ref", "a task, repo, commit, mr or path that it is about", "any", "KIND=VALUE"),
        Param("--idempotency-key", "a repeat with this key sends nothing", metavar="KEY"),
        _switch("--no-wake", "do not wake an idle recipient"),
        _switch("--wake", "wake the members of a group"),
        Param("--wait", f"wait for the answer, by default {DEFAULT_WAIT}", "optional", "DURATION"),
        _switch("--force", "queue for a full id that has not registered yet"),
        alias="msg send",
    ),
    _command(
        "in",
        "mail.inbox:inbox",
        "idempotent",
        "Read open mail",
        _switch("--unread", "only pending and delivered mail"),
        _switch("--all", "finished mail too", "everything"),
        _LIMIT,
        _switch("--legacy", "imported v1 mail instead"),
        _switch("--gc", "the same as `dia gc`", shell_only=True),
        alias="msg inbox",
    ),
    _command(
        "reply",
        "mail.send:reply",
        "writes",
        "Answer a message",
        _MESSAGE,
        *_BODY,
        _switch("--needs-info", "ask back, and leave the message open"),
        alias="msg reply",
    ),
    _command(
        "ack",
        "mail.handle:ack",
        "idempotent",
        "Let the sender see that you have read it",
        _MESSAGES,
        Param("--note", "one line for the sender", metavar="TEXT"),
        alias="msg ack",
    ),
    _command(
        "close",
        "mail.handle:close",
        "idempotent",
        "Finish a message with no reply, or withdraw your own",
        _MESSAGES,
        Param("--reason", "why", choices=CLOSE_REASONS, default="done"),
    ),
    _command("show", "mail.history:show", "read-only", "Print a whole message and its history", _MESSAGE),
    _command(
        "sent",
        "mail.history:sent",
        "read-only",
        "List what you sent that is still open",
        _switch("--all", "finished mail too", "everything"),
        _LIMIT,
    ),
    _command(
        "thread",
        "mail.history:thread",
        "read-only",
        "Print a conversation in order",
        Param("thread_id", "a thread's or a message's id", metavar="ID"),
        _LIMIT,
        alias="msg thread",
    ),
    _command(
        "wait",
        "mail.wait:wait",
        "idempotent",
        "Wait for the answer to a message, or for any new mail",
        _MESSAGE._replace(takes="optional"),
        Param("--timeout", "how long", metavar="DURATION", default=DEFAULT_WAIT),
    ),
    _command("watch", "mail.wait:watch", "read-only", "Print new mail as it lands", in_tool=False),
    _command(
        "adopt",
        "sessions.adopt:adopt",
        "idempotent",
        "Take over an ended session's handle, mail, claims and tasks",
        Param("old", "its address"),
        _switch("--force", "even though it is live"),
    ),
    _command(
        "claim",
        "work.claims:claim",
        "idempotent",
        "Say that you are working on these paths",
        Param("paths", "files, folders or globs", "many", "PATH"),
        Param("--reason", "what for", metavar="TEXT"),
        Param("--ttl", "how long", metavar="DURATION", default="4h"),
        _switch("--force", "take over from holders that have ended"),
    ),
    _command(
        "claims",
        "work.claims:listing",
        "read-only",
        "List this repository's claims",
        Param("paths", "only claims that cover these", "any", "PATH"),
        _switch("--all", "every repository's, and expired ones too", "everything"),
        _switch("--mine", "only your own"),
        _switch("--staged", "only claims that cover git's staged files", shell_only=True),
        _LIMIT,
    ),
    _command(
        "unclaim",
        "work.claims:unclaim",
        "writes",
        "Release claims",
        Param("names", "paths or claims' ids", "many", "PATH|ID"),
        _switch("--force", "also another's that has expired, or whose holder has ended"),
    ),
    _command(
        "task add",
        "work.tasks:add",
        "writes",
        "Add a task",
        Param("title", "one line"),
        Param("--owner", "who does it", metavar="ADDRESS"),
        *_LINKS,
        _JUDGE,
        Param("--role", "what kind of agent it needs"),
    ),
    _command(
        "task list",
        "work.tasks:listing",
        "read-only",
        "List this repository's unfinished tasks",
        _switch("--mine", "only your own"),
        _switch("--ready", "only those that you can start"),
        _switch("--all", "every repository's, and finished ones too", "everything"),
        _LIMIT,
    ),
    _command("task show", "work.tasks:show", "read-only", "Print a task", _TASK),
    _command(
        "task take",
        "work.tasks:take",
        "writes",
        "Own and start a task, or the oldest ready one",
        _TASK._replace(takes="optional"),
    ),
    _command(
        "task assign",
        "work.tasks:assign",
        "writes",
        "Hand a task to another session",
        _TASK,
        Param("--to", "its new owner", metavar="ADDRESS", required=True),
    ),
    _command(
        "task status",
        "work.tasks:set_status",
        "idempotent",
        "Set a task's status",
        _TASK,
        Param("status", ", ".join(STATUSES), choices=STATUSES),
        *_PROOF,
    ),
    _command("task done", "work.tasks:done", "idempotent", "Finish a task, with evidence", _TASK, *_PROOF),
    _command(
        "task link", "work.tasks:link", "idempotent", "Add dependencies or paths to a task", _TASK, *_LINKS
    ),
    _command("task unlink", "work.tasks:unlink", "idempotent", "Remove them again", _TASK, *_LINKS),
    _command(
        "graph",
        "work.graph:graph",
        "read-only",
        "Draw tasks, dependencies and claims",
        Param("--task", "only this task and its neighbours", metavar="ID"),
        Param("--format", "how", choices=("tree", "json", "mermaid", "dot"), default="tree", keyword="form"),
    ),
    _command(
        "status",
        "status.status:status",
        "read-only",
        "Say what is stuck, with each cure, and who is doing what",
        _switch("--all", "cut no list to fit the screen, and add the claims", "everything"),
    ),
    _command(
        "stats",
        "status.stats:stats",
        "read-only",
        "Say how much mail is read and answered, and how soon",
        Param("--since", "a time, or how long ago", metavar="TIME", default="7d"),
    ),
    _command(
        "capabilities",
        "upkeep.capabilities:capabilities",
        "read-only",
        "Describe every command, for programs",
        in_tool=False,
    ),
    _command(
        "gc",
        "upkeep.gc:gc",
        "idempotent",
        "Remove what finished long ago",
        Param("--older-than", "how long ago", metavar="DURATION", default="30d"),
        _DRY_RUN,
        in_tool=False,
    ),
    _command("msg migrate", "upkeep.gc:migrate", "idempotent", "Import v1 mail", _DRY_RUN, in_tool=False),
    _command("msg agents", "upkeep.gc:agents", "read-only", "List the v1 names", in_tool=False),
)


def may_block(command: Command, options: Mapping[str, Any]) -> bool:
    """Whether it may wait for mail, or to see a session ended twice."""
    waits = command.name in ("wait", "adopt") or options.get("wait") is not None
    return waits or bool(options.get("force") or options.get("handle"))
