"""An agent's request for permission, as a question that only the person's own voice answers."""

import asyncio
from collections.abc import Sequence

from acp.schema import PermissionOption

from dia.core.base.errors import DiaError
from dia.core.base.text import one_line, shorten
from dia.core.mail import depositing, envelope, handling, mailbox, threads, voice
from dia.core.mail.envelope import Draft, Message
from dia.core.sessions import addresses, sessions
from dia.core.store.store import Store
from dia.live.framing import quoted

LOOK_SECONDS = 0.2
LONGEST_DETAIL = 20_000
_ANSWERS = {"allow_once": "yes", "allow_always": "always", "reject_once": "no", "reject_always": "never"}
_SYNONYMS = {
    "y": "yes",
    "ok": "yes",
    "allow": "yes",
    "approve": "yes",
    "n": "no",
    "deny": "no",
    "reject": "no",
}


class Permission:
    def __init__(
        self, store: Store, session_id: str, kind: str, detail: str, options: Sequence[PermissionOption]
    ) -> None:
        self._store, self._session_id, self._kind, self._detail = store, session_id, kind, detail
        # Each option's number, and a word for the first of each kind.
        self._choices = {str(number): option for number, option in enumerate(options, 1)}
        self._words = {_ANSWERS[option.kind]: option for option in reversed(options)}

    def _body(self, question_id: str) -> str:
        lines = [quoted(self._detail[:LONGEST_DETAIL])]
        if len(self._detail) > LONGEST_DETAIL:
            lines.append(f"{len(self._detail) - LONGEST_DETAIL} more characters of it are not shown.")
        for number, option in list(self._choices.items())[:20]:
            word = _ANSWERS[option.kind] if self._words[_ANSWERS[option.kind]] is option else number
            lines.append(f"dia say {question_id} {word}  ({shorten(one_line(option.name), 100)})")
        return "\n".join([*lines, "Any other answer refuses it, and is passed on."])

    def _ask(self, store: Store) -> tuple[str, str]:
        """The question's id, and its wording as it was asked."""
        asker, person = (sessions.get_or_blank(store, each) for each in (self._session_id, sessions.HUMAN))
        # Notifications show the subject, so it holds no command line.
        subject = f"{addresses.short(asker)} asks for permission: {self._kind}"
        with threads.started(store) as thread:
            body = self._body(envelope.message_id(thread.id, thread.next_seq(sessions.HUMAN)))
            question = depositing.deposit(
                thread, asker, person, Draft(subject, body, "question", True, refs={"permission": self._kind})
            )
        return question["id"], voice.wording(store, question)

    def _persons_answer(self, store: Store, question_id: str) -> Message | None:
        replies = (m for m in mailbox.inbox(store, self._session_id) if m["reply_to"] == question_id)
        return next((message for message in replies if voice.is_persons(store, message)), None)

    def _choice(self, store: Store, answer: Message) -> PermissionOption | None:
        word = (answer["body"] or "").strip().lower().rstrip(".!")
        if chosen := self._words.get(_SYNONYMS.get(word, word)) or self._choices.get(word):
            handling.close_as(store, self._session_id, [answer["id"]], "done")
        return chosen or self._words.get("no")

    async def decided(self) -> PermissionOption | None:
        """None refuses it too, where the agent has offered no way to."""
        question_id, wording = self._ask(self._store.fresh())
        try:
            while True:
                await asyncio.sleep(LOOK_SECONDS)
                store = self._store.fresh()
                try:
                    question = threads.get(store, question_id)
                except DiaError:
                    question = None
                is_intact = question and voice.wording(store, question) == wording
                if is_intact and (answer := self._persons_answer(store, question_id)):
                    return self._choice(store, answer)
                if question and question["state"] == "closed":
                    return self._words.get("no")
                if not (question and is_intact and envelope.is_open(question)):
                    # Someone else has answered it or changed it, so the person has to be asked anew.
                    handling.close_as(store, self._session_id, [question_id], "dropped")
                    question_id, wording = self._ask(store)
        finally:
            handling.close_as(self._store.fresh(), self._session_id, [question_id], "dropped")
