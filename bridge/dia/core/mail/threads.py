"""A thread: the index that finds its messages, and the lock that covers every change to them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Literal

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import is_session_id
from dia.core.mail import envelope
from dia.core.mail.envelope import Message
from dia.core.store import layout, locks
from dia.core.store.files import damaged, read_open
from dia.core.store.layout import Folder
from dia.core.store.store import Store

INDEX_LIMIT = 32 << 20
MOST_INDEX_LINES = 3 * envelope.LONGEST_THREAD
MISPLACED = "it names another message or recipient"
Answer = Literal["replied", "needs_info"]

# A line is `SEQ RECIPIENT`, and for a reply also `ANSWERED_SEQ STATE`.
# Adoption adds a line for the same seq, and so does each further message that a reply answers.
_LINE = r"(?m)^([0-9]{1,9}) ([\w.@-]+)(?: ([0-9]{1,9}) (replied|needs_info))?\r?$"


def due_name(message: Message) -> str | None:
    deadline = message["deadline"]
    return f"{round(times.instant(deadline) * 1000)}.{message['id']}" if deadline else None


def load_message(store: Store, folder: Folder, message_id: str) -> Message | None:
    message = store.load(folder, message_id, Message, envelope.SCHEMA)
    if message and not lies_at(message, folder, message_id):
        raise damaged(store.path(folder, f"{message_id}.json"), MISPLACED)
    return message


def lies_at(message: Message, folder: Folder, key: str) -> bool:
    place = (message["id"], message["to"]["session_id"], message["thread_id"], message["seq"])
    return place == (key, folder[-1], *envelope.split_id(message["id"]))


class Thread:
    """Valid while its lock is held."""

    def __init__(self, store: Store, thread_id: str, fd: int, index: str) -> None:
        self.store = store
        self.id = thread_id
        self._fd = fd
        self.recipients: dict[int, list[str]] = {}
        self._answers: dict[int, list[tuple[int, Answer]]] = {}
        for seq, recipient, answered, state in re.findall(_LINE, index):
            self.recipients.setdefault(int(seq), []).append(recipient)
            if answered:
                self._answers.setdefault(int(answered), []).append((int(seq), state))

    def _own_number(self, recipient: str) -> int:
        """It keeps apart what two machines add to one thread. Mail that stays here needs none."""
        if "@" not in recipient:
            return 0
        from dia.core.sessions import peers

        own = peers.own(self.store)
        return (own and own["number"]) or 0

    def next_seq(self, recipient: str) -> int:
        seq = max((known % envelope.PER_MACHINE for known in self.recipients), default=0) + 1
        if seq > envelope.LONGEST_THREAD:
            raise DiaError("E_TOO_LARGE", f"{self.id} holds {seq - 1} messages", "Start a new thread.")
        return seq if seq == 1 else self._own_number(recipient) * envelope.PER_MACHINE + seq

    def answers_of(self, reply_seq: int) -> list[tuple[int, Answer]]:
        """The messages that a reply answers, and how."""
        found = self._answers.items()
        return [(answered, how) for answered, replies in found for seq, how in replies if seq == reply_seq]

    def enter(self, seq: int, recipient: str, answers: Sequence[tuple[int, Answer]] = ()) -> None:
        lines = [f"{seq} {recipient} {answered} {how}\n" for answered, how in answers] or [
            f"{seq} {recipient}\n"
        ]
        self.store.append(self._fd, "".join(lines).encode(), layout.THREADS, self.id, sync=False)
        self.recipients.setdefault(seq, []).append(recipient)
        for answered, how in answers:
            self._answers.setdefault(answered, []).append((seq, how))

    def include(self, recipients: Mapping[int, str]) -> None:
        for seq in sorted(recipients.keys() - self.recipients.keys()):
            self.enter(seq, recipients[seq])

    def sync(self) -> None:
        self.store.sync(layout.THREADS, self._fd)

    def _stored(self, seq: int) -> Message | None:
        message_id = envelope.message_id(self.id, seq)
        recipients = dict.fromkeys(reversed(self.recipients.get(seq, ())))
        for recipient in recipients:
            if message := load_message(self.store, layout.inbox(recipient), message_id):
                with self.store.if_writable():
                    # A killed move leaves a copy behind, which its holder could never mark.
                    for former in recipients.keys() - {recipient}:
                        self.store.remove(layout.inbox(former), f"{message_id}.json")
                    if not envelope.is_open(message):
                        self._move_out(message)
                return message
            if message := load_message(self.store, layout.finished(recipient), message_id):
                return message
        return None

    def _take_answer(self, message: Message) -> bool:
        for reply_seq, state in reversed(self._answers.get(message["seq"], ())):
            if message["reply_id"] == envelope.message_id(self.id, reply_seq):
                break
            if reply := self._stored(reply_seq):
                message["reply_id"] = reply["id"]
                envelope.advance(message, "delivered", reply["created_at"])
                envelope.advance(message, state, reply["created_at"])
                return True
        return False

    def settle(self, message: Message) -> None:
        """A reply is written first. This finishes the message that it answers."""
        if envelope.is_open(message) and self._take_answer(message):
            self.save(message)

    def find(self, seq: int) -> Message | None:
        if message := self._stored(seq):
            with self.store.if_writable():
                self.settle(message)
        return message

    def get(self, message_id: str) -> Message:
        if message := self.find(envelope.split_id(message_id)[1]):
            return message
        raise envelope.not_found("message", message_id)

    def messages(self) -> list[Message]:
        found = []
        for seq in sorted(self.recipients, key=envelope.place):
            with self.store.noting_damage():
                found.append(self.find(seq))
        return [message for message in found if message]

    def open_for(self, session_id: str) -> list[Message]:
        """What lies in that session's inbox, oldest first. A long thread's history is not read."""
        prefix = envelope.message_id(self.id, 0)[:-1]
        keys = (key for key in self.store.keys(layout.inbox(session_id)) if key.startswith(prefix))
        found = []
        seqs = (envelope.split_id(key)[1] for key in keys if envelope.is_message_id(key))
        for seq in sorted(seqs, key=envelope.place):
            with self.store.noting_damage():
                found.append(self.find(seq))
        return [m for m in found if m and envelope.is_open(m) and m["to"]["session_id"] == session_id]

    def save(self, message: Message, *, durable: bool = True, is_news: bool = True) -> None:
        """`is_news` is False for what has come from the other party's machine."""
        if envelope.crosses(message):
            from dia.core.store import outbox

            envelope.restate(message)
            if is_news and self.store.is_linked():
                outbox.mark(self.store, message["id"])
        stays = envelope.is_open(message)
        inbox = layout.inbox(message["to"]["session_id"])
        self.store.save(inbox, message["id"], message, durable=durable and stays)
        if not stays:
            self._move_out(message)

    def _move_out(self, message: Message) -> None:
        recipient = message["to"]["session_id"]
        self.store.move(layout.inbox(recipient), layout.finished(recipient), f"{message['id']}.json")
        self.store.remove(layout.sent(message["from"]["session_id"]), message["id"])
        if name := due_name(message):
            self.store.remove(layout.DUE, name)


@contextmanager
def started(store: Store) -> Iterator[Thread]:
    while True:
        thread_id = "th-" + "".join("0123456789abcdefghjkmnpqrstvwxyz"[byte % 32] for byte in os.urandom(8))
        with locks.held(store, layout.THREADS, thread_id) as fd:
            if os.fstat(fd).st_size == 0:
                yield Thread(store, thread_id, fd, "")
                return


def stored_ids(store: Store, place: Folder) -> Iterator[tuple[str, str]]:
    """The id and the recipient of each file below INBOXES or FINISHED."""
    with store.noting_damage():
        for owner in filter(is_session_id, store.names(place)):
            yield from ((key, owner) for key in store.keys((*place, owner)) if envelope.is_message_id(key))


def _search(store: Store, place: Folder, thread_id: str) -> dict[int, str]:
    prefix = envelope.message_id(thread_id, 0)[:-1]
    return {
        int(key[len(prefix) :]): owner for key, owner in stored_ids(store, place) if key.startswith(prefix)
    }


def _reindex(thread: Thread) -> None:
    """A power cut can keep a message whose send never finished, and lose its line."""
    found = _search(thread.store, layout.INBOXES, thread.id)
    if found.keys() - thread.recipients.keys():
        # Only now is history searched: a finished message's seq must not be given out again.
        thread.include(_search(thread.store, layout.FINISHED, thread.id) | found)


@contextmanager
def locked(store: Store, typed: str, *, create: bool = False) -> Iterator[Thread]:
    """The thread of a thread id or a message id."""
    thread_id = envelope.thread_of(typed)
    with ExitStack() as stack:
        try:
            fd = stack.enter_context(locks.held(store, layout.THREADS, thread_id, 0))
        except FileNotFoundError:
            if not (create or _search(store, layout.INBOXES, thread_id)):
                raise envelope.not_found("thread" if typed == thread_id else "message", typed) from None
            fd = stack.enter_context(locks.held(store, layout.THREADS, thread_id))
        with store.explaining(layout.THREADS, thread_id):
            index = read_open(fd, INDEX_LIMIT).decode(errors="replace")
        if index.count("\n") > MOST_INDEX_LINES:
            raise damaged(store.path(layout.THREADS, thread_id), f"over {MOST_INDEX_LINES} lines")
        thread = Thread(store, thread_id, fd, index)
        is_indexed = (
            thread.recipients if typed == thread_id else envelope.split_id(typed)[1] in thread.recipients
        )
        if not (is_indexed or create):
            _reindex(thread)
        yield thread


def each(store: Store, message_ids: Iterable[str]) -> Iterator[tuple[Thread, Message]]:
    """Those of the messages that exist, each with its thread locked. A thread is read once."""
    by_thread: dict[str, list[str]] = {}
    for message_id in filter(envelope.is_message_id, message_ids):
        by_thread.setdefault(message_id[:10], []).append(message_id)
    for ids in by_thread.values():
        try:
            with locked(store, max(ids, key=envelope.split_id)) as thread:
                for message_id in ids:
                    message = None
                    with store.noting_damage():
                        message = thread.find(envelope.split_id(message_id)[1])
                    if message:
                        yield thread, message
        except DiaError as error:
            if error.code == "E_DAMAGED":
                store.note(error.message)
            elif error.code != "E_NOT_FOUND":
                raise


def get(store: Store, message_id: str) -> Message:
    envelope.split_id(message_id)
    with locked(store, message_id) as thread:
        return thread.get(message_id)


def get_all(store: Store, message_ids: Iterable[str]) -> list[Message]:
    wanted = dict.fromkeys(message_ids)
    found = {message["id"]: message for _, message in each(store, wanted)}
    return [found.get(message_id) or get(store, message_id) for message_id in wanted]


def whole(store: Store, message: Message) -> Message:
    """With its body, wherever that lies. The file's name comes from the id, never from `body_ref`."""
    if message["body"] is not None:
        return message
    name = f"{message['id']}.md"
    with store.noting_damage():
        data = store.read(layout.BODIES, name, envelope.BODY_LIMIT)
        if data is None:
            raise damaged(store.path(layout.BODIES, name), "missing")
        return message | {"body": data.decode(errors="replace")}
    return message
