"""The rows of the command table that are about sessions."""

from dia.commands.engine.model import LIMIT, Param, command, switch

COMMANDS = (
    command(
        "whoami",
        "sessions.whoami:whoami",
        "idempotent",
        "Register this session and print its record",
        Param("--name", "the name that others see"),
        Param("--handle", "become @HANDLE, and get the mail that waits for it"),
    ),
    command(
        "who",
        "sessions.who:who",
        "read-only",
        "List sessions",
        switch("--all", "ended ones too", "everyone"),
        switch("--repo", "only this repository's"),
        LIMIT,
    ),
    command(
        "adopt",
        "sessions.adopt:adopt",
        "idempotent",
        "Take over an ended session's handle, mail, claims and tasks",
        Param("old", "its address"),
        Param(
            "--to",
            "hand them to this session instead; for the person",
            metavar="ADDRESS",
            needs=("oversight",),
        ),
        switch("--force", "even though it is live; only the person can"),
    ),
)
