"""The rows of the command table that are about claims and tasks."""

from dia.commands.engine.model import LIMIT, Param, command, switch
from dia.commands.work import claims_table
from dia.core.base.vocabulary import STATUSES

_TASK = Param("task_id", "a task's id, or its first characters", metavar="ID")
_BODY = Param("--body", "what is to be done; - reads stdin", metavar="TEXT", typed_as="text")
_PRIORITY = Param("--priority", "0 is taken first", choices=("0", "1", "2", "3", "4"))
_ROLE = Param("--role", "what kind of agent it needs")
_FORCE = switch("--force", "even if it is another live session's")
_FORCE_OPEN = switch("--force", "even if it is another live session's, or a dependency is open")
_LINKS = (
    Param("--depends", "tasks that it waits for", "any", "ID,ID", typed_as="commas"),
    Param("--touches", "paths that it changes", "any", "PATH,PATH", typed_as="commas"),
)
_JUDGE = Param("--judge", "how to tell that it is done", metavar="TEXT")
_PROOF = (
    Param("--evidence", "what you ran and saw", metavar="TEXT"),
    _JUDGE,
    Param("--reason", "a close reason, or for blocked, rejected and escalated any text", metavar="TEXT"),
)

COMMANDS = (
    *claims_table.COMMANDS,
    command(
        "task add",
        "work.tasks:add",
        "writes",
        "Add a task",
        Param("title", "one line"),
        _BODY,
        _PRIORITY._replace(default="2"),
        Param("--owner", "who does it", metavar="ADDRESS"),
        *_LINKS,
        _JUDGE,
        _ROLE,
        Param("--idempotency-key", "a repeat with this key adds nothing", metavar="KEY"),
    ),
    command(
        "task list",
        "work.task_lists:listing",
        "read-only",
        "List this repository's unfinished tasks",
        switch("--mine", "only your own"),
        switch("--ready", "only those that you can start"),
        switch("--all", "every repository's, and finished ones too", "everything"),
        LIMIT,
    ),
    command(
        "task show", "work.task_lists:show", "read-only", "Print a task, its history and its mail", _TASK
    ),
    command(
        "task take",
        "work.tasks:take",
        "writes",
        "Own and start a task, or the first ready one",
        _TASK._replace(takes="optional"),
        Param("--role", "only a task for this kind of agent"),
        _FORCE,
    ),
    command(
        "task done",
        "work.tasks:done",
        "idempotent",
        "Finish a task, with evidence",
        _TASK,
        *_PROOF,
        _FORCE_OPEN,
    ),
    command("task accept", "work.tasks:accept", "idempotent", "Accept finished work", _TASK, _FORCE_OPEN),
    command(
        "task reject",
        "work.tasks:reject",
        "idempotent",
        "Send finished work back to its owner",
        _TASK,
        Param("--reason", "what is wrong", metavar="TEXT", required=True),
        _FORCE,
    ),
    command(
        "task release", "work.tasks:release", "idempotent", "Put a task back, with no owner", _TASK, _FORCE
    ),
    command(
        "task assign",
        "work.tasks:assign",
        "writes",
        "Hand a task to another session",
        _TASK,
        Param("--to", "its new owner", metavar="ADDRESS", required=True),
        _FORCE,
    ),
    command(
        "task edit",
        "work.tasks:edit",
        "idempotent",
        "Change a task's text or priority",
        _TASK,
        Param("--title", "one line", metavar="TEXT"),
        _BODY,
        _JUDGE,
        _PRIORITY,
        _ROLE,
        _FORCE,
    ),
    command(
        "task status",
        "work.tasks:set_status",
        "idempotent",
        "Set a task's status",
        _TASK,
        Param("status", ", ".join(STATUSES), choices=STATUSES),
        *_PROOF,
        _FORCE_OPEN,
    ),
    command(
        "task link",
        "work.tasks:link",
        "idempotent",
        "Add dependencies or paths to a task",
        _TASK,
        *_LINKS,
        _FORCE,
    ),
    command("task unlink", "work.tasks:unlink", "idempotent", "Remove them again", _TASK, *_LINKS, _FORCE),
    command(
        "task import",
        "work.task_import:import_file",
        "idempotent",
        "Add the issues of a beads or gh export as tasks",
        Param("file", "beads' issues.jsonl, or what `gh issue list --json` printed; - is stdin"),
        needs=("machine",),
    ),
    command(
        "graph",
        "work.graph:graph",
        "read-only",
        "Draw tasks, dependencies and claims",
        Param("--task", "only this task and its neighbours", metavar="ID"),
        Param("--format", "how", choices=("tree", "json", "mermaid", "dot"), default="tree", keyword="form"),
        switch("--all", "every repository, and every finished task", "everything"),
    ),
)
