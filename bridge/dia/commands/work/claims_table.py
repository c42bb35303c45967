"""The rows of the command table that are about claims."""

from dia.commands.engine.model import LIMIT, Param, command, switch

COMMANDS = (
    command(
        "claim",
        "work.claims:claim",
        "idempotent",
        "Say that you are working on these paths",
        Param("paths", "files, folders or globs", "many", "PATH"),
        Param("--reason", "what for", metavar="TEXT"),
        Param("--ttl", "how long", metavar="DURATION", default="4h"),
        switch("--force", "take over from holders that have ended"),
    ),
    command(
        "claims",
        "work.claims:listing",
        "read-only",
        "List this repository's claims",
        Param("paths", "only claims that cover these", "any", "PATH"),
        switch("--all", "every repository's, and expired ones too", "everything"),
        switch("--mine", "only your own"),
        switch("--staged", "only claims that cover git's staged files", needs=("machine",)),
        LIMIT,
    ),
    command(
        "unclaim",
        "work.claims:unclaim",
        "writes",
        "Release claims",
        Param("names", "paths or claims' ids", "any", "PATH|ID"),
        switch("--all", "all of your own, in every repository", "everything"),
        switch("--force", "also another's that has expired, or whose holder has ended"),
    ),
)
