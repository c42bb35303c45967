"""`dia board`. Textual is an extra, so this module does not import it."""

import os

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia_cli import extras


def board(call: Call) -> Output[None]:
    extras.require("board", "textual")
    if not (call.may("voice") and os.isatty(1)):
        raise DiaError("E_USAGE", "the board needs a terminal", "`dia status` prints the same once.")
    from dia_cli.board.app import Board
    from dia_cli.board.backend import Backend

    if call.store.is_linked():
        from dia.live.linking import Keeper

        Keeper().hold(call.store)
    app = Board(Backend(call.program, call.store, call.cwd))
    app.run()
    return Output(None, str, exit_code=app.return_code or 0)
