"""`dia gc`, and the commands for v1 mail."""

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.text import one_line, plural
from dia.core.upkeep import cleanup, legacy
from dia.core.upkeep.legacy import Agent, Migration
from dia.core.upkeep.reports import Collected, LegacyMessage
from dia.live.framing import inline, quoted


def gc(call: Call, *, older_than: str = "30d", dry_run: bool = False) -> Output[Collected]:
    cutoff = times.parse_time("--older-than", older_than, call.store.now(), ago=True)
    done = cleanup.collect(call.store, cutoff, dry_run=dry_run)
    text = (
        f"{'Would remove' if dry_run else 'Removed'} {plural(done['threads'], 'thread')} "
        f"({plural(done['messages'], 'message')}), {plural(done['sessions'], 'session')}, "
        f"{plural(done['claim_events'], 'claim event')} and {plural(done['leftovers'], 'leftover')}; "
        f"{'would close' if dry_run else 'closed'} {plural(done['closed'], 'message')} to ended sessions."
    )
    return Output(done, lambda: text)


def migrate(call: Call, *, dry_run: bool) -> Output[Migration]:
    done = legacy.migrate(call.store, dry_run=dry_run)
    text = (
        f"{'Would copy' if dry_run else 'Copied'} {plural(done['copied'], 'v1 message')} "
        f"({done['bodies_missing']} with a missing body file); {done['already_copied']} were there already. "
        "`dia in --legacy` reads them."
    )
    return Output(done, lambda: text)


def agents(call: Call) -> Output[list[Agent]]:
    found = legacy.agents(call.store)
    rows = [(agent["name"], plural(agent["messages"], "message")) for agent in found]
    return Output(found, lambda: "\n".join(display.columns(rows)) or "There is no v1 mail.")


def _legacy_block(message: LegacyMessage) -> str:
    head = f"{message['id']} {message['kind']} (v1, {message['state']}, {message['created_at']})"
    lines = [
        one_line(head),
        f"from {inline(message['from'], 100)} to {inline(message['to'], 100)}",
        f"subject: {inline(message['subject'] or '', 300)}",
    ]
    lines += [quoted(message["body"])] if message["body"] else []
    return "\n".join(lines + ["Its body file was missing."] * message["body_missing"])


def legacy_mail(call: Call, limit: str | None) -> Output[list[LegacyMessage]]:
    mail, more = display.cut(call, legacy.read(call.store), limit)
    nothing = "No imported v1 mail. `dia msg migrate` imports it."
    return Output(mail, lambda: "\n\n".join([*map(_legacy_block, mail), *more]) or nothing)
