"""The fixed words of the stored formats. The command table reads them without loading the rest."""

from typing import Literal, get_args

Kind = Literal["question", "handoff", "notify", "reply"]
Status = Literal[
    "todo",
    "doing",
    "blocked",
    "review",
    "done",
    "dropped",
    "awaiting_acceptance",
    "accepted",
    "rejected",
    "escalated",
]

KINDS: tuple[str, ...] = get_args(Kind)
STATUSES: tuple[str, ...] = get_args(Status)
CLOSE_REASONS = ("done", "dropped", "duplicate", "escalated", "no-follow-on")
REF_KINDS = ("task", "repo", "commit", "mr", "path")
