"""`dia wt gate` and `dia wt land`."""

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.commands.work import next_steps, task_text
from dia.commands.worktrees import choosing
from dia.core.base.errors import DiaError
from dia.core.base.text import check_filled, plural
from dia.core.sessions import sessions
from dia.core.work import tasks
from dia.worktrees import checkouts, landing, repository, scratch, settings
from dia.worktrees.gate import Orders, Verdict, details, judge, refusal
from dia.worktrees.landing import Landed

UNTESTED = "Nothing was tested: no check is recorded (dia wt adopt --check CMD), and none was given."


def _orders(call: Call, check: str | None, squash: bool = False) -> Orders:
    def progress(text: str | None) -> None:
        if call.streams.is_cancelled():
            raise DiaError("E_GATE", "it was cancelled", "Nothing was changed.")
        if text:
            call.streams.progress(text)

    if check is not None:
        check_filled("check", check)
    recorded = settings.recorded_check(call.store, repository.enclosing(call.cwd).common)
    return Orders([each for each in dict.fromkeys((recorded, check)) if each], progress, squash)


def _tested(checks: list[str]) -> str:
    return f"{plural(len(checks), 'check')} passed on the merged result." if checks else UNTESTED


def gate(call: Call, *, name: str | None = None, check: str | None = None) -> Output[Verdict]:
    orders, common = _orders(call, check), repository.enclosing(call.cwd).common
    checkouts.need_writable(checkouts.git_folders_of(common))
    scratch.sweep(common)
    with choosing.surveying(call) as looking:
        verdict = judge(looking, choosing.one(call, looking, name), orders)

    def render() -> str:
        if verdict["ready"]:
            return f"{verdict['branch']} is ready to land on {verdict['onto']}. {_tested(verdict['checks'])}"
        return "\n".join([f"Not ready: {verdict['reason']}.", *details(verdict)])

    return Output(verdict, render, exit_code=0 if verdict["ready"] else 1)


def land(
    call: Call, *, name: str | None = None, squash: bool = False, check: str | None = None
) -> Output[Landed]:
    me, orders = task_text.actor(call), _orders(call, check, squash)
    try:
        landed = landing.land(
            call.store, call.cwd, lambda looking: choosing.one(call, looking, name), me, orders
        )
    except landing.NotReady as failure:
        told = [f"Told {display.told(call, session_id, wakes=True)}." for session_id in failure.told]
        raise refusal(failure.verdict, *told) from None

    def render() -> str:
        where = f"{landed['onto']} as {landed['commit'][:10]}"
        if landed["was_landed"]:
            lines = [f"{landed['branch']} had landed already, on {landed['onto']}."]
        else:
            lines = [f"Landed {landed['branch']} on {where}. {_tested(landed['checks'])}"]
        # An agent lands only what was accepted before.
        if landed["tasks"] and me == sessions.HUMAN:
            lines.append(f"Accepted {', '.join(landed['tasks'])}.")
        lines += task_text.told_lines(call, landed["told"])
        return "\n".join(lines + next_steps.in_conflict(call, tasks.unlanded(call.store)))

    return Output(landed, render)
