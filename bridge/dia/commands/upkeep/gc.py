"""`dia gc`."""

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base import times
from dia.core.base.text import plural
from dia.core.upkeep import cleanup
from dia.core.upkeep.cleanup import Collected
from dia.search import index


def gc(call: Call, *, older_than: str = "30d", dry_run: bool = False) -> Output[Collected]:
    cutoff = times.parse_time("--older-than", older_than, call.store.now(), ago=True)
    done = cleanup.collect(call.store, cutoff, dry_run=dry_run)
    if not dry_run:
        # What was removed must not stay readable in the cache.
        index.discard(call.store)
    text = (
        f"{'Would remove' if dry_run else 'Removed'} {plural(done['threads'], 'thread')} "
        f"({plural(done['messages'], 'message')}), {plural(done['sessions'], 'session')}, "
        f"{plural(done['claim_events'], 'claim event')} and {plural(done['leftovers'], 'leftover')}; "
        f"{'would close' if dry_run else 'closed'} {plural(done['closed'], 'message')} to ended sessions.\n"
        f"The cut-off is {done['cutoff']} ({times.age(done['cutoff'], call.store.now())})."
    )
    return Output(done, lambda: text)


def gc_by_flag(call: Call, **inbox_options: object) -> Output[Collected]:
    """`dia in --gc`."""
    return gc(call)
