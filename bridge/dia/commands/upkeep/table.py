"""The rows of the command table that are about upkeep."""

from dia.commands.engine.model import DRY_RUN, Param, command

COMMANDS = (
    command(
        "capabilities",
        "upkeep.capabilities:capabilities",
        "read-only",
        "Describe every command, for programs",
        needs=("machine",),
    ),
    command(
        "gc",
        "upkeep.gc:gc",
        "idempotent",
        "Remove what finished long ago",
        Param("--older-than", "how long ago", metavar="DURATION", default="30d"),
        DRY_RUN,
        needs=("machine",),
    ),
    command(
        "msg migrate", "upkeep.v1_mail:migrate", "idempotent", "Import v1 mail", DRY_RUN, needs=("machine",)
    ),
    command("msg agents", "upkeep.v1_mail:agents", "read-only", "List the v1 names", needs=("machine",)),
)
