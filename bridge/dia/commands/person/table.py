"""The rows of the command table that are about supervising."""

from dia.commands.engine.model import Param, command, switch

COMMANDS = (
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
    )._replace(takes_session=False),
)
