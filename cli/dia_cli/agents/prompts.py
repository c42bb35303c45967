"""What dia says in the user's place. It holds only ids and a handle, and never a task's or a peer's text."""

from dia.agents.launches import Launch

RESUMED = "[dia] Your session was reopened. See to your mail, and go on with your task if you have one."


def name(launch: Launch) -> str:
    return f"[dia] You are @{launch['handle']}."


def first(launch: Launch, *, has_typed: bool, is_asked: bool, is_apart: bool, lands: bool) -> str | None:
    sentences = []
    if task := launch["task"]:
        sentences.append(f"Do task {task}, which is yours already. dia shows you its text.")
        if lands:
            sentences.append(
                "Work in this folder, and leave git to dia: it commits, merges and lands for you."
            )
        elif is_apart:
            sentences.append(
                "Work in this folder and commit there, with my approval if your sandbox refuses. "
                "You may merge the default branch into yours, but change no other branch and do not push."
            )
        sentences.append("When it is done, hand it in with dia's `task done`.")
    if is_asked:
        sentences.append("Another agent asked for you, and I agreed. Its handoff says what it wants.")
    if not (sentences or has_typed or launch["is_headless"]):
        # Some hosts have no session before the first prompt.
        sentences.append("There is nothing to do yet. Say in one line that you are ready.")
    return " ".join([name(launch), *sentences]) if sentences else None
