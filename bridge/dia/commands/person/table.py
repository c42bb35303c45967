"""The rows of the command table that are about supervising."""

from dia.commands.engine.model import LIMIT, Command, Effect, Param, command, switch


def _notify(name: str, function: str, effect: Effect, summary: str, *params: Param) -> Command:
    handler = f"person.notify:{function}"
    return command(f"notify {name}", handler, effect, summary, *params, needs=("machine", "oversight"))


COMMANDS = (
    command(
        "peek",
        "person.peek:peek",
        "read-only",
        "Say what a session is doing: its task, claims and changed files, and what it owes and waits for",
        Param("address", "the session", metavar="ADDRESS"),
    ),
    command(
        "follow",
        "person.follow:follow",
        "idempotent",
        "Get one message when a session goes idle, ends or needs the person, or when a task finishes",
        Param("target", "a session's address, or a task's id", metavar="ADDRESS|TASK"),
    ),
    command(
        "search",
        "person.search:search",
        "read-only",
        "Find mail and tasks, finished or open, best first",
        Param(
            "terms",
            'all must occur; "two words" in quotes must stand together',
            "many",
            "WORDS",
            takes_dashes=True,
        ),
        LIMIT,
    ),
    command(
        "log",
        "person.log:log",
        "read-only",
        "Print one timeline of mail, tasks, claims and sessions",
        Param("--since", "a time, or how long ago", metavar="TIME"),
        Param("--from", "only what this session sent or did", metavar="ADDRESS", keyword="sender"),
        Param("--to", "only its mail, and changes to its tasks", metavar="ADDRESS", keyword="recipient"),
        Param("--task", "only this task's changes and mail", metavar="ID"),
        switch("--follow", "go on printing what happens", needs=("machine",)),
        LIMIT,
    ),
    command(
        "say",
        "person.say:say",
        "writes",
        "Tell a session something, or answer it, in your own voice as its user",
        Param("to", "a session, @repo or @all; or the id of the message to answer", metavar="ADDRESS|ID"),
        Param("text", "your words", "many", "TEXT"),
        switch("--requires-reply", "the session owes you an answer"),
        Param("--seen", "refuse if the message no longer has this digest", metavar="DIGEST"),
        needs=("machine", "voice"),
    ),
    _notify("list", "show", "read-only", "Say where notifications go, and which failed"),
    _notify(
        "add", "add", "idempotent", "Send notifications to an address too", Param("url", "an Apprise URL")
    ),
    _notify("remove", "remove", "writes", "Remove an address", Param("which", "its number or its URL")),
    _notify("test", "test", "writes", "Send a test notification everywhere"),
    _notify("on", "on", "idempotent", "Turn notifications on"),
    _notify("off", "off", "idempotent", "Turn notifications off"),
)
