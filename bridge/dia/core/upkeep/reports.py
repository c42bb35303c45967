"""Results that `dia in` can give, apart from the code that makes them, which it seldom needs."""

from typing import TypedDict

_Parties = TypedDict("_Parties", {"id": str, "from": str, "to": str})


class V1Message(_Parties):
    thread_id: str | None
    kind: str | None
    subject: str | None
    body: str | None
    body_file: str | None
    state: str | None
    created_at: str | None


class LegacyMessage(V1Message):
    agent: str
    body_missing: bool


class Collected(TypedDict):
    dry_run: bool
    threads: int
    messages: int
    sessions: int
    closed: int
    leftovers: int
    claim_events: int
