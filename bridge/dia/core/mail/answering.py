"""`dia reply`: answers a message, and with it the question that it belongs to."""

from dia.core.base.errors import DiaError
from dia.core.base.text import LINE_LIMIT, shorten
from dia.core.mail import debts, depositing, envelope, handling, retries, sending, threads
from dia.core.mail.envelope import Draft, Message
from dia.core.mail.sending import Sent
from dia.core.mail.threads import Thread
from dia.core.sessions import addresses
from dia.core.sessions.sessions import Session
from dia.core.store.store import Store


def _check_answerable(thread: Thread, message: Message, me: Session) -> None:
    """A refusal names the message of this thread that the caller probably meant."""
    try:
        handling.check_recipient(thread.store, message, me)
        handling.check_open(thread.store, message)
    except DiaError as error:
        if owed := list(filter(envelope.is_owed, thread.open_for(me["session_id"]))):
            error.hint = f"You owe a reply in this thread: dia reply {owed[-1]['id']} --body …"
        elif error.code == "E_NOT_RECIPIENT" and message["from"]["session_id"] == me["session_id"]:
            to = addresses.of(thread.store, message["to"]["session_id"])
            error.hint = f"To add to your own message: dia out --to {to} --reply-to {message['id']} --body …"
        raise


def reply(
    store: Store, me: Session, message_id: str, body: str, *, needs_info: bool = False, asks: bool = False
) -> Sent:
    """With `needs_info` the message stays open. A reply that `asks` finishes it, and is owed one itself."""
    envelope.split_id(message_id)
    with threads.locked(store, message_id) as thread:
        original = thread.get(message_id)
        _check_answerable(thread, original, me)
        draft = Draft(
            shorten(f"Re: {original['subject'].removeprefix('Re: ')}", LINE_LIMIT),
            body,
            "question" if asks else "reply",
            requires_reply=needs_info or asks,
            refs=original["refs"],
            reply_to=message_id,
            subject_from_body=bool(original["subject_from_body"]),
        )
        sending.check(draft)
        if needs_info and original["reply_id"]:
            earlier = thread.find(envelope.split_id(original["reply_id"])[1])
            if earlier and retries.is_retry(store, earlier, draft):
                return Sent(depositing.confirm(thread, earlier), True)
        asker = debts.asker_of(store, original)
        link = debts.link(thread, me, asker, draft, "needs_info" if needs_info else "replied")
        answer = depositing.deposit(thread, me, asker, draft, link)
        handling.spend_voice(store, original)
        return Sent(answer, False)
