"""The rows of the command table that are about claims and tasks."""

from dia.commands.engine.model import LIMIT, Param, command, switch
from dia.core.base.vocabulary import STATUSES

_TASK = Param("task_id", "a task's id", metavar="ID")
_LINKS = (
    Param("--depends", "tasks that it waits for", "any", "ID,ID", typed_as="commas"),
    Param("--touches", "paths that it changes", "any", "PATH,PATH", typed_as="commas"),
)
_JUDGE = Param("--judge", "how to tell that it is done", metavar="TEXT")
_PROOF = (
    Param("--evidence", "what you ran and saw", metavar="TEXT"),
    _JUDGE,
    Param("--reason", "a close reason, or for blocked any text", metavar="TEXT"),
)

COMMANDS = (
    command(
        "claim",
        "work.claims:claim",
        "idempotent",
        "Say that you are working on these paths",
        Param("paths", "files, folders or globs", "many", "PATH"),
        Param("--reason", "what for", metavar="TEXT"),
        Param("--ttl", "how long", metavar="DURATION", default="4h"),
        switch("--force", "take over from holders that have ended"),
    ),
    command(
        "claims",
        "work.claims:listing",
        "read-only",
        "List this repository's claims",
        Param("paths", "only claims that cover these", "any", "PATH"),
        switch("--all", "every repository's, and expired ones too", "everything"),
        switch("--mine", "only your own"),
        switch("--staged", "only claims that cover git's staged files", needs=("machine",)),
        LIMIT,
    ),
    command(
        "unclaim",
        "work.claims:unclaim",
        "writes",
        "Release claims",
        Param("names", "paths or claims' ids", "many", "PATH|ID"),
        switch("--force", "also another's that has expired, or whose holder has ended"),
    ),
    command(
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
    command(
        "task list",
        "work.tasks:listing",
        "read-only",
        "List this repository's unfinished tasks",
        switch("--mine", "only your own"),
        switch("--ready", "only those that you can start"),
        switch("--all", "every repository's, and finished ones too", "everything"),
        LIMIT,
    ),
    command("task show", "work.tasks:show", "read-only", "Print a task", _TASK),
    command(
        "task take",
        "work.tasks:take",
        "writes",
        "Own and start a task, or the oldest ready one",
        _TASK._replace(takes="optional"),
    ),
    command(
        "task assign",
        "work.tasks:assign",
        "writes",
        "Hand a task to another session",
        _TASK,
        Param("--to", "its new owner", metavar="ADDRESS", required=True),
    ),
    command(
        "task status",
        "work.tasks:set_status",
        "idempotent",
        "Set a task's status",
        _TASK,
        Param("status", ", ".join(STATUSES), choices=STATUSES),
        *_PROOF,
    ),
    command("task done", "work.tasks:done", "idempotent", "Finish a task, with evidence", _TASK, *_PROOF),
    command(
        "task link", "work.tasks:link", "idempotent", "Add dependencies or paths to a task", _TASK, *_LINKS
    ),
    command("task unlink", "work.tasks:unlink", "idempotent", "Remove them again", _TASK, *_LINKS),
    command(
        "graph",
        "work.graph:graph",
        "read-only",
        "Draw tasks, dependencies and claims",
        Param("--task", "only this task and its neighbours", metavar="ID"),
        Param("--format", "how", choices=("tree", "json", "mermaid", "dot"), default="tree", keyword="form"),
    ),
)
