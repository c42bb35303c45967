"""`dia whoami`."""

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base.errors import DiaError
from dia.core.base.text import check_filled, check_length, plural
from dia.core.sessions import addresses, sessions
from dia.core.sessions.sessions import Session


class Me(Session):
    # The open messages that came with a handle from its ended holder.
    mail_taken: list[str]


def whoami(call: Call, *, name: str | None = None, handle: str | None = None) -> Output[Me]:
    if name is not None:
        check_filled("name", name)
        check_length("name", name)
    handle = handle if handle is None else addresses.check_handle(handle)
    store, me, taken = call.store, call.me, []
    if me["session_id"] == sessions.HUMAN and (name or handle):
        raise DiaError("E_USAGE", "the person is always @human", "Leave out --name and --handle.")
    if handle:
        from dia.core.upkeep import adoption

        taken = adoption.take_handle(store, me["session_id"], handle)
    has_moved = (me["project"], me["branch"]) != (call.repo.scope, call.repo.branch)
    if name or handle or has_moved or sessions.get(store, me["session_id"]) is None:
        with sessions.editing(store, me["session_id"]) as me:
            me.update(sessions.in_folder(store, me, call.cwd))
            if name:
                me["display_name"], me["named"] = name, True
    facts = {
        "address": addresses.short(me),
        "id": me["session_id"] if me["session_id"] != addresses.short(me) else None,
        "name": addresses.title(me),
        "host": me["host"],
        "project": me["project"],
        "branch": me["branch"],
    }
    lines = display.columns([(key, fact) for key, fact in facts.items() if fact])
    if taken:
        lines.append(
            f"{plural(len(taken), 'open message')} came with @{handle}, whose holder had ended: dia in"
        )
    return Output(
        {**me, "mail_taken": taken}, lambda: "\n".join(lines), next_steps=["dia in"] if taken else []
    )
