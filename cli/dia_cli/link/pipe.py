"""`dia hub pipe`. It runs for as long as a machine is connected, so it imports little."""

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.link.hub import pipe as hub_pipe


def pipe(call: Call) -> Output[None]:
    hub_pipe.serve(call.store)
    return Output(None, str)
