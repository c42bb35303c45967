"""The rows of the command table that are about the whole team."""

from dia.commands.engine.model import Param, command, switch

COMMANDS = (
    command(
        "status",
        "status.status:status",
        "read-only",
        "Say what is stuck, with each cure, and who is doing what",
        switch("--all", "cut no list to fit the screen, and add the claims", "everything"),
    ),
    command(
        "stats",
        "status.stats:stats",
        "read-only",
        "Say how much mail is read and answered, and how soon",
        Param("--since", "a time, or how long ago", metavar="TIME", default="7d"),
    ),
)
