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
from dia.core.sessions.paths import Located, locate_all
from dia.core.work import claims
from dia.core.work.claims import Claim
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


def _path(call: Call, claim: Claim) -> str:
    return claim["path"] if call.repo.owns(claim["scope"]) else f"{claim['scope']}//{claim['path']}"


def _line(call: Call, held: Held) -> str:
    holder = display.label(call, held["holder"]) + (" (ended)" if held["holder_ended"] else "")
    branch = f" on {held['branch']}" if held["branch"] else ""
    reason = f", for {inline(held['reason'], 300)}" if held["reason"] else ""
    expiry = (
        f"{'expired' if held['expired'] else 'expires'} {times.age(held['expires_at'], call.store.now())}"
    )
    return one_line(f"{_path(call, held)} is claimed by {holder}{branch}{reason}, {expiry} ({held['id']})")


def claim(
    call: Call, *, paths: Sequence[str], reason: str | None = None, ttl: str = "4h", force: bool = False
) -> Output[Claimed]:
    store, me = call.store, call.me
    now = store.now()
    until = times.parse_time("--ttl", ttl, now)
    if until <= now:
        raise DiaError("E_USAGE", "with that --ttl the claim would be over already", "For example: --ttl 30m")
    places = locate_all(store, call.repo, call.cwd, paths)
    made, overlaps = claims.claim(store, me, places, reason, until, force)
    result = Claimed(claims=flagged(call, made), overlaps=flagged(call, overlaps))

    def render() -> str:
        lines = [
            one_line(f"Claimed {_path(call, new)} for {times.span(until - now)} ({new['id']}).")
            for new in made
        ]
        return "\n".join(lines + [f"⚠ overlap: {_line(call, other)}" for other in result["overlaps"]])

    return Output(result, render)


def _staged(call: Call) -> list[Located]:
    if not call.repo.in_git:
        raise DiaError("E_GIT", "--staged needs a git repository", "Run it inside one.")
    arguments = ("diff", "--cached", "--name-only", "--no-renames", "-z")
    # For `git commit -a` and `git commit PATH`, the hook is given an index of its own.
    staged = git.run(call.repo.root, *arguments, inherit=["GIT_INDEX_FILE"])
    return [Located(call.repo, encodable(name)) for name in staged.fields]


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
    here = [claim for claim in found if call.repo.owns(claim["scope"])]
    elsewhere = 0
    if paths or staged:
        places = locate_all(call.store, call.repo, call.cwd, paths) + (_staged(call) if staged else [])
        covering = {claim["id"] for each in claims.at_each(call.store, found, places) for claim in each}
        found = [claim for claim in found if claim["id"] in covering]
    elif not everything:
        found, elsewhere = here, len(found) - len(here)
    chosen, more = display.cut(call, found, limit)
    held = flagged(call, chosen)

    def line(claim: Held) -> str:
        mark = "⚠ " if staged and claim["holder"] != me else ""
        return f"{mark}{_line(call, claim)}"

    def render() -> str:
        # A pre-commit hook should be silent when all is well.
        lines = [*map(line, held), *more] or ([] if staged else ["No claims."])
        if elsewhere:
            lines.append(f"{plural(elsewhere, 'claim')} in other repositories: --all")
        return "\n".join(lines)

    return Output(held, render)


def unclaim(
    call: Call, *, names: Sequence[str] = (), everything: bool = False, force: bool = False
) -> Output[list[Claim]]:
    if everything == bool(names) or (everything and force):
        hint = "`dia unclaim PATH` releases one claim, and `dia unclaim --all` all of your own."
        raise DiaError("E_USAGE", "give either paths or ids, or --all alone", hint)
    if everything:
        me = call.me["session_id"]
        released = [claim for claim in claims.read(call.store) if claim["holder"] == me]
        claims.release(call.store, released)
    else:
        released = claims.unclaim(call.store, call.me, call.repo, call.cwd, names, force)

    def render() -> str:
        lines = [one_line(f"Released {_path(call, claim)} ({claim['id']}).") for claim in released]
        return "\n".join(lines) or "You hold no claims."

    return Output(released, render)
