"""Replies that do not come, and mail that nobody will read."""

from collections.abc import Iterator

from dia.commands.status import session_problems
from dia.commands.status.survey import Problem, Survey, dropping, grouped, ids, recipient, sender
from dia.core.base.text import plural
from dia.core.mail import envelope
from dia.core.mail.envelope import Message
from dia.core.sessions import sessions
from dia.core.sessions.sessions import HUMAN
from dia.core.work import graph
from dia.live.framing import inline

_OUT_OF_WAKES = "wake-budget"


def overdue(survey: Survey) -> Iterator[Problem]:
    for message in survey.owed:
        if envelope.is_overdue(message, survey.now):
            asker, debtor, subject = sender(message), recipient(message), survey.subject(message)
            about = f": {inline(subject, 100)}" if subject else ""
            yield Problem(
                kind="overdue",
                summary=f"{survey.name(debtor)} owes {survey.name(asker)} a reply{about}",
                since=message["deadline"] or message["created_at"],
                sessions=[debtor, asker],
                ids=[message["id"]],
                cure=dropping([message["id"]]),
                cure_effect=f"Closes the question, so that {survey.name(asker)} goes on with no reply.",
            )


def deadlocks(survey: Survey) -> Iterator[Problem]:
    # A question that was asked back waits on its own sender, which is one debt and not two.
    asked_back = set(ids(survey.owed))
    debts = [
        message
        for message in survey.owed
        if sender(message) in survey.live
        and sender(message) != recipient(message)
        and message["reply_id"] not in asked_back
    ]
    waits_on = {asker: list(map(recipient, mail)) for asker, mail in grouped(debts, sender).items()}
    for group in graph.circles(waits_on):
        members = set(group)
        inside = [m for m in debts if sender(m) in members and recipient(m) in members]
        # Each question that closes a ring goes, so that no smaller ring is left.
        closing = graph.closing_links([(sender(m), recipient(m)) for m in inside])
        last = [m for m in inside if (sender(m), recipient(m)) in closing]
        names = [survey.name(member) for member in group]
        listed = (
            ", ".join(names[:-1]) if len(names) <= 6 else f"{', '.join(names[:4])}, {len(names) - 5} others"
        )
        askers = ", ".join(dict.fromkeys(survey.name(sender(message)) for message in last))
        yield Problem(
            kind="deadlock",
            summary=f"{listed} and {names[-1]} wait on each other's replies",
            since=inside[-1]["created_at"],
            sessions=group,
            ids=ids(inside),
            cure=dropping(ids(last)),
            cure_effect=f"Closes {plural(len(last), 'question')}, and wakes {askers} to go on.",
        )


def _obstacle(survey: Survey, key: str, mail: list[Message]) -> str | None:
    if key not in survey.live:
        if survey.is_there(key):
            return None
        return "ended" if sessions.get(survey.store, key) else "unknown"
    if survey.live[key]["presence"] != "idle" or not any(message["wake"] for message in mail):
        return None
    from dia.live import forecast

    if survey.is_being_woken(key, by=HUMAN):
        return None
    reason = forecast.delivery(survey.store, survey.live[key], wake=True)["reason"]
    # Mail that met an empty budget wakes nobody, also after the budget has filled again.
    if reason != "paused" and any(message["degraded_reason"] == _OUT_OF_WAKES for message in mail):
        return _OUT_OF_WAKES
    return reason if reason in ("paused", _OUT_OF_WAKES) else None


def _hears_the_person(survey: Survey, key: str) -> bool:
    from dia.live import forecast

    return forecast.delivery(survey.store, survey.live[key], wake=True, voice=True)["mode"] == "wake"


def undeliverable(survey: Survey) -> Iterator[Problem]:
    left_behind = session_problems.left_behind(survey)
    unseen = (m for m in survey.mail if envelope.is_new(m) and not sessions.is_system(sender(m)))
    for key, mail in grouped(unseen, recipient).items():
        if key == HUMAN or not (obstacle := _obstacle(survey, key, mail)):
            continue
        if obstacle == "ended" and key in left_behind:
            continue  # Its heir gets the mail.
        senders = list(dict.fromkeys(map(sender, mail)))
        why = {
            "ended": "has ended, and will not read",
            "unknown": "has not started for",
            "paused": "was stopped with Esc, and has not read",
            _OUT_OF_WAKES: "ran out of wakes before",
        }[obstacle]
        whom = ", ".join(map(survey.name, senders)) if len(senders) <= 3 else plural(len(senders), "session")
        problem = Problem(
            kind="undeliverable",
            summary=f"{survey.name(key)} {why} {plural(len(mail), 'message')} from {whom}",
            since=mail[0]["created_at"],
            sessions=[key, *senders],
            ids=ids(mail),
            cure=dropping(ids(mail)),
            cure_effect="Closes the mail, and tells whoever waits for a reply.",
        )
        if obstacle == "paused" and not _hears_the_person(survey, key):
            problem["cure"], problem["cure_effect"] = [], "Prompt it in its terminal."
        elif obstacle in ("paused", _OUT_OF_WAKES):
            problem["cure"] = ["dia", "say", survey.address(key), "Read your mail."]
            problem["cure_effect"] = "Wakes it, and refills its wake budget."
        yield problem
