"""The handlers lie with the entry point, since they need the hosts and the caller's environment."""

from dia.commands.engine.model import DRY_RUN, Command, Effect, Param, Right, switch

_PERSON: tuple[Right, ...] = ("machine", "oversight")
_ADDRESS = Param("address", "the session", metavar="ADDRESS")
_DETACH = switch("--detach", "open it in the tmux session `dia`", needs=_PERSON)
_TIMEOUT = Param(
    "--timeout", "how long it may take to register; by default 60s", metavar="TIME", needs=_PERSON
)
_NEW_ID = Param("--id", "what to call it, or which of a block's agents", metavar="ID", keyword="name")
_SPEC = "a command line, an agent_servers block or an agent.json; - reads stdin"


def _row(
    name: str, handler: str, effect: Effect, summary: str, *params: Param, needs: tuple[Right, ...] = _PERSON
) -> Command:
    return Command(
        name, summary, f"dia_cli.agents.{handler}", params, effect, takes_session=not needs, needs=needs
    )


COMMANDS = (
    _row(
        "start",
        "commands:start",
        "writes",
        "Start an agent; from an agent, this asks the person to",
        Param("agent", "a host, such as codex, or an agent that was added", "optional"),
        Param("prompt", "its first prompt; - reads stdin", "optional", typed_as="text", takes_dashes=True),
        Param("--task", "the task that it is to do", metavar="ID"),
        Param("--worktree", "in a new worktree, by default named after the task", "optional", "NAME"),
        Param("--handle", "it becomes @HANDLE"),
        Param("--persona", "an installed persona", metavar="ID"),
        switch("--headless", "with no terminal, over the Agent Client Protocol"),
        Param("--workers", "work through the ready tasks, so many at a time", metavar="N", needs=_PERSON),
        switch("--land", "with --workers, land each finished task that passes the check", needs=_PERSON),
        _DETACH,
        _TIMEOUT,
        Param(
            "--approve",
            "start what an agent asked for in this message",
            metavar="ID",
            needs=("machine", "voice"),
        ),
        Param(
            "--host-arg",
            "an argument for the host (repeatable), as is each word after --",
            "any",
            "ARG",
            keyword="host_args",
            needs=_PERSON,
            takes_rest=True,
        ),
        needs=(),
    ),
    _row("stop", "stopping:stop", "idempotent", "End an agent that dia started", _ADDRESS),
    _row(
        "resume",
        "commands:resume",
        "writes",
        "Reopen an ended session, in its host and folder",
        _ADDRESS,
        _DETACH,
        _TIMEOUT,
    ),
    _row(
        "agent catalog",
        "catalog_commands:catalog",
        "idempotent",
        "List the agents that are on the PATH, that dia knows, and that were added",
        Param("--refresh", "read the ACP registry first, or one at this URL", "optional", "URL"),
    ),
    _row(
        "agent parse",
        "catalog_commands:parse",
        "read-only",
        "Read a pasted spec into an offer, and change nothing",
        Param("text", _SPEC, typed_as="text"),
        _NEW_ID,
        needs=("machine",),
    ),
    _row(
        "agent add",
        "catalog_commands:add",
        "idempotent",
        "Show an offer, and add the agent with your consent",
        Param("text", f"an id in the catalogue, {_SPEC}", metavar="ID|TEXT", typed_as="text"),
        _NEW_ID,
        DRY_RUN,
        switch("--yes", "add it without asking"),
        Param("--consent", "add it only if its spec has this digest", metavar="DIGEST"),
    ),
    _row(
        "agent list",
        "catalog_commands:listing",
        "read-only",
        "List the added agents, and whether each was logged in",
        needs=("machine",),
    ),
    _row(
        "agent remove",
        "catalog_commands:remove",
        "writes",
        "Remove an added agent",
        Param("name", "its id", metavar="ID"),
    ),
)
