"""`dia claim`, `dia claims` and `dia unclaim`."""

from collections.abc import Sequence
from functools import cache
from typing import TypedDict

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base import git, times
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import one_line, plural
from dia.core.sessions import presence
from dia.core.work import claims
from dia.core.work.claims import Claim, Target
from dia.live.framing import inline


class Held(Claim):
    holder_ended: bool
    expired: bool


class Claimed(TypedDict):
    claims: list[Held]
    overlaps: list[Held]


def flagged(call: Call, found: Sequence[Claim]) -> list[Held]:
    is_gone, now = cache(lambda holder: presence.is_gone(call.store, holder)), call.store.now()
    return [
        {**c, "holder_ended": is_gone(c["holder"]), "expired": not claims.is_active(c, now)} for c in found
    ]


def _line(call: Call, held: Held) -> str:
    holder = display.label(call, held["holder"]) + " (ended)" * held["holder_ended"]
    branch = f" on {held['branch']}" if held["branch"] else ""
    reason = f", for {inline(held['reason'], 300)}" if held["reason"] else ""
    expiry = (
        f"{'expired' if held['expired'] else 'expires'} {times.age(held['expires_at'], call.store.now())}"
    )
    return one_line(f"{held['path']} is claimed by {holder}{branch}{reason}, {expiry} ({held['id']})")


def claim(
    call: Call, *, paths: Sequence[str], reason: str | None = None, ttl: str = "4h", force: bool = False
) -> Output[Claimed]:
    store, me = call.store, call.me
    now = store.now()
    until = times.parse_time("--ttl", ttl, now)
    if until <= now:
        raise DiaError("E_USAGE", "with that --ttl the claim would be over already", "For example: --ttl 30m")
    targets = [claims.target(call.repo, call.cwd, typed) for typed in paths]
    made, overlaps = claims.claim(store, me, call.repo, targets, reason, until, force)
    result = Claimed(claims=flagged(call, made), overlaps=flagged(call, overlaps))

    def render() -> str:
        lines = [
            one_line(f"Claimed {new['path']} for {times.span(until - now)} ({new['id']}).") for new in made
        ]
        return "\n".join(lines + [f"⚠ overlap: {_line(call, other)}" for other in result["overlaps"]])

    return Output(result, render)


def _staged(call: Call) -> list[Target]:
    if not call.repo.in_git:
        raise DiaError("E_GIT", "--staged needs a git repository", "Run it inside one.")
    arguments = ("diff", "--cached", "--name-only", "--no-renames", "-z")
    # For `git commit -a` and `git commit PATH`, the hook is given an index of its own.
    staged = git.run(call.repo.root, *arguments, inherit=["GIT_INDEX_FILE"])
    return [Target(encodable(name)) for name in staged.fields]


def listing(
    call: Call,
    *,
    paths: Sequence[str] = (),
    everything: bool = False,
    mine: bool = False,
    staged: bool = False,
    limit: str | None = None,
) -> Output[list[Held]]:
    me = call.me["session_id"] if mine else call.onlooker
    found = [c for c in claims.read(call.store, expired=everything) if not mine or c["holder"] == me]
    here = [claim for claim in found if claim["scope"] == call.repo.scope]
    elsewhere = 0
    if paths or staged:
        targets = [claims.target(call.repo, call.cwd, typed) for typed in paths] + (
            _staged(call) if staged else []
        )
        found = [claim for claim in here if any(claims.meets(claim, target) for target in targets)]
    elif not everything:
        found, elsewhere = here, len(found) - len(here)
    chosen, more = display.cut(call, found, limit)
    held = flagged(call, chosen)

    def line(claim: Held) -> str:
        mark = "⚠ " if staged and claim["holder"] != me else ""
        scope = "" if claim["scope"] == call.repo.scope else f"{one_line(claim['scope'])}//"
        return f"{mark}{scope}{_line(call, claim)}"

    def render() -> str:
        # A pre-commit hook should be silent when all is well.
        lines = [*map(line, held), *more] or ([] if staged else ["No claims."])
        return "\n".join(
            lines + [f"{plural(elsewhere, 'claim')} in other repositories: --all"] * bool(elsewhere)
        )

    return Output(held, render)


def unclaim(call: Call, *, names: Sequence[str], force: bool = False) -> Output[list[Claim]]:
    released = claims.unclaim(call.store, call.me, call.repo, call.cwd, names, force)
    return Output(
        released, lambda: "\n".join(one_line(f"Released {c['path']} ({c['id']}).") for c in released)
    )
