"""v1 mail, from the earlier TypeScript tool. It is copied, and can only be read."""

import os
import re
import stat
import zlib
from typing import Any, TypedDict, cast

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base import times
from dia.core.base.errors import encodable
from dia.core.base.text import one_line, plural
from dia.core.mail import envelope, mailbox
from dia.core.store import layout
from dia.core.store.files import read_regular
from dia.core.store.store import Store
from dia.live.framing import inline, quoted

_Parties = TypedDict("_Parties", {"id": str, "from": str, "to": str})


class V1Message(_Parties):
    thread_id: str | None
    kind: str | None
    subject: str | None
    body: str | None
    body_file: str | None
    state: str | None
    created_at: str | None


class LegacyMessage(V1Message):
    agent: str
    body_missing: bool


class Agent(TypedDict):
    name: str
    slug: str
    messages: int


class Migration(TypedDict):
    dry_run: bool
    copied: int
    already_copied: int
    bodies_missing: int


def _slug(name: str) -> str:
    """Names were session titles. The checksum keeps those apart that differ only in punctuation or case."""
    slug = re.sub(r"\W+", "-", name.lower()).strip("-")[:50]
    return slug if slug == name else f"{slug or 'agent'}-{zlib.crc32(os.fsencode(name)):08x}"


def _inboxes(store: Store) -> dict[str, dict[str, V1Message]]:
    inboxes = {}
    with store.noting_damage():
        # A title may begin with a dot, and a plain file is no inbox.
        for name in sorted(store.names(layout.V1_MAIL)):
            if (status := store.stat(layout.V1_MAIL, name)) and not stat.S_ISREG(status.st_mode):
                inboxes[name] = store.load_all((*layout.V1_MAIL, name, "inbox"), V1Message)
    return inboxes


def _agents(store: Store) -> list[Agent]:
    counts = {encodable(name): (_slug(name), len(mail)) for name, mail in _inboxes(store).items()}
    for slug in mailbox.owners(store, layout.LEGACY):
        copied = list(store.load_all((*layout.LEGACY, slug), LegacyMessage).values())
        if copied:
            counts.setdefault(copied[0]["agent"], (slug, len(copied)))
    return [{"name": name, "slug": slug, "messages": count} for name, (slug, count) in sorted(counts.items())]


def _body(store: Store, body_file: str) -> str | None:
    """The one path from the store that is followed. Only `migrate` does it, with its caller's own rights."""
    try:
        path = os.path.realpath(os.path.join(store.root, os.path.expanduser(body_file)))
        return read_regular(path, limit=envelope.BODY_LIMIT).decode("utf-8-sig")
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        store.note(f"the body file {body_file[:300]} was not copied: {why}")
        return None


def _copy(store: Store, *, dry_run: bool) -> Migration:
    done = Migration(dry_run=dry_run, copied=0, already_copied=0, bodies_missing=0)
    for name, mail in _inboxes(store).items():
        folder = (*layout.LEGACY, _slug(name))
        for key, original in mail.items():
            body, body_file = original["body"], original["body_file"]
            earlier = store.load_derived(folder, key, LegacyMessage)
            # A body file that could not be read may have been mended since.
            content = (
                _body(store, body_file) if body_file and (not earlier or earlier["body_missing"]) else None
            )
            if earlier and content is None:
                done["already_copied"] += 1
                continue
            missing = bool(body_file) and content is None
            if content is not None:
                body = f"{body}\n\n{content}" if body and body != content else content
            done["copied"] += 1
            done["bodies_missing"] += missing
            if not dry_run:
                copy = cast(dict[str, Any], original) | {"agent": encodable(name), "body": body}
                store.save(folder, key, copy | {"body_missing": missing})
    return done


def copies(store: Store) -> list[LegacyMessage]:
    def sent_at(message: LegacyMessage) -> tuple[float, str]:
        created = message["created_at"] or ""
        return times.instant(created) if times.is_instant(created) else 0, message["id"]

    slugs = mailbox.owners(store, layout.LEGACY)
    folders = (store.load_all((*layout.LEGACY, slug), LegacyMessage) for slug in slugs)
    return sorted((message for mail in folders for message in mail.values()), key=sent_at)


def migrate(call: Call, *, dry_run: bool) -> Output[Migration]:
    done = _copy(call.store, dry_run=dry_run)
    text = (
        f"{'Would copy' if dry_run else 'Copied'} {plural(done['copied'], 'v1 message')} "
        f"({done['bodies_missing']} with a missing body file); {done['already_copied']} were there already. "
        "`dia in --legacy` reads them."
    )
    return Output(done, lambda: text)


def agents(call: Call) -> Output[list[Agent]]:
    found = _agents(call.store)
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
    lines += ["Its body file was missing."] if message["body_missing"] else []
    return "\n".join(lines)


def legacy_mail(call: Call, *, limit: str | None, **inbox_options: object) -> Output[list[LegacyMessage]]:
    mail, more = display.cut(call, copies(call.store), limit)
    nothing = "No imported v1 mail. `dia msg migrate` imports it."
    return Output(mail, lambda: "\n\n".join([*map(_legacy_block, mail), *more]) or nothing)
