"""`dia adopt`."""

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.text import plural
from dia.core.upkeep import adoption
from dia.core.upkeep.adoption import Taken


def adopt(call: Call, *, old: str, force: bool = False) -> Output[Taken]:
    me = call.me
    taken = adoption.adopt(call.store, me, adoption.former_at(call.store, me, old), force=force)
    counts = {"message": taken["messages"], "claim": taken["claims"], "task": taken["tasks"]}
    parts = [plural(len(ids), noun) for noun, ids in counts.items()]
    parts += [f"@{taken['handle']}"] if taken["handle"] else []
    text = f"Adopted {taken['session_id']}: {', '.join(parts)}. Later mail to it comes to you."
    return Output(taken, lambda: text, next_steps=["dia in"])
