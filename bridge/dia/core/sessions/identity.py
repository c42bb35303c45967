"""Which session a command runs as. It is never guessed from a folder or a title."""

from collections.abc import Mapping
from typing import NamedTuple, TypedDict

from dia.core.base.errors import DiaError
from dia.core.base.text import Name
from dia.core.sessions import sessions
from dia.core.store import layout
from dia.core.store.store import Store

OWN_VARIABLE = "DIA_SESSION_ID"
# In the shell of a headless agent, whose host is dia. The agent's own variable names no session then.
HEADLESS_VARIABLE = "DIA_HEADLESS_SESSION"


class Candidate(NamedTuple):
    variable: str
    value: str
    host: str


class Identity(NamedTuple):
    session_id: str
    host: str = sessions.NO_HOST
    is_subagent: bool = False
    # Named with --session, which may be a person or a script acting for it.
    by_proxy: bool = False


class _Subagent(TypedDict):
    parent: Name


def candidates(env: Mapping[str, str], host_variables: Mapping[str, str]) -> list[Candidate]:
    """`host_variables` maps each host's variable to the host's name."""
    if env.get(HEADLESS_VARIABLE):
        host_variables = {HEADLESS_VARIABLE: "headless"}
    variables = {OWN_VARIABLE: sessions.NO_HOST, **host_variables}
    return [
        Candidate(variable, env[variable], host) for variable, host in variables.items() if env.get(variable)
    ]


def record_subagent(store: Store, child: str, parent: str) -> None:
    store.save(layout.SUBAGENTS, child, {"parent": named(store, parent).session_id}, durable=False)


def named(store: Store, session_id: str, host: str = sessions.NO_HOST) -> Identity:
    """A subagent acts as its parent."""
    subagent = store.load_derived(layout.SUBAGENTS, session_id, _Subagent)
    return Identity(subagent["parent"] if subagent else session_id, host, subagent is not None)


def _of(store: Store, candidate: Candidate) -> Identity:
    if candidate.variable == OWN_VARIABLE:
        return named(store, sessions.check_id(candidate.value, OWN_VARIABLE))
    return named(store, sessions.safe_id(candidate.value), candidate.host)


def _is_inherited(store: Store, candidate: Candidate, others: list[Candidate]) -> bool:
    records = (
        sessions.get(store, named(store, sessions.safe_id(other.value)).session_id) for other in others
    )
    return any(r and (r["inherited"] or {}).get(candidate.variable) == candidate.value for r in records)


def resolve(store: Store, found: list[Candidate]) -> Identity | None:
    # A host that was started from another's shell has the outer session's variables too.
    own = [c for c in found if not _is_inherited(store, c, [o for o in found if o.value != c.value])]
    own = own or found
    if own and own[0].variable != OWN_VARIABLE and len({candidate.value for candidate in own}) > 1:
        raise DiaError(
            "E_AMBIGUOUS_SESSION",
            f"{' and '.join(candidate.variable for candidate in own)} name different sessions",
            "Unset the one that was inherited, or pass --session ID.",
        )
    return _of(store, own[0]) if own else None


def without_inherited(store: Store, found: list[Candidate], host: str) -> list[Candidate]:
    """For a shell of `host` that has no id of its own, and must not pass for the session that started it."""
    running = (each for each in sessions.current(store) if each["host"] == host and not each["ended_at"])
    inherited = {pair for each in running for pair in (each["inherited"] or {}).items()}
    return [candidate for candidate in found if (candidate.variable, candidate.value) not in inherited]
