"""What a model is told beside the primer, when it is new or has lost its context."""

from collections.abc import Callable, Sequence

from dia.core.mail import envelope, mailbox
from dia.core.mail.envelope import Message
from dia.core.sessions import sessions
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store
from dia.core.work import claims, tasks
from dia.live import notices


def _earlier_mail(store: Store, session_id: str) -> list[Message]:
    shown = [message for message in mailbox.inbox(store, session_id) if not envelope.is_new(message)]
    unread = (m for m in shown if m["state"] in envelope.UNREAD and not m["requires_reply"])
    # dia's own notices tell of a moment that has passed. The tasks' lines say how things stand.
    from_others = (m for m in unread if not sessions.is_system(m["from"]["session_id"]))
    return [*filter(envelope.is_owed, shown), *from_others]


def _own_tasks(store: Store, session_id: str) -> list[str]:
    with store.noting_damage():
        current = tasks.current(store)
        creators = {creator for task in current if (creator := task["creator"])}
        selves = {creator for creator in creators if sessions.heir_of(store, creator) == session_id}
        owned = [task for task in current if task["owner"] == session_id]
        made = [task for task in current if task["owner"] != session_id and task["creator"] in selves]
        return notices.own_tasks(owned, made)
    return []


def lines(
    store: Store, me: Session, new: Sequence[Message], party: Callable[[str], notices.Party]
) -> list[str]:
    session_id = me["session_id"]
    # Any other reply shows its subject by itself.
    replies = [message for message in new if message["reply_to"] and message["subject_from_body"]]
    held = claims.of_others(store, session_id, me["project"])
    return [
        *notices.what_was_asked(replies),
        *notices.earlier_mail(_earlier_mail(store, session_id), party),
        *_own_tasks(store, session_id),
        *notices.others_claims([(party(claim["holder"]).address, claim["path"]) for claim in held]),
    ]
