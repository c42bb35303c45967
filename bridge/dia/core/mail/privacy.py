"""Whose mail an agent may read."""

from dia.core.mail.envelope import Message
from dia.core.sessions import sessions
from dia.core.store import layout
from dia.core.store.store import Store


def is_own(store: Store, session_id: str | None, message: Message) -> bool:
    """It was sent by or to this session, or one that this session has adopted."""
    if session_id is None:
        return False
    parties = (message["from"]["session_id"], message["to"]["session_id"])
    return (
        session_id in parties
        or any(sessions.heir_of(store, party) == session_id for party in parties)
        # What an adopted session asked stays the heir's too when that session starts again.
        or store.stat(layout.sent(session_id), message["id"]) is not None
    )
