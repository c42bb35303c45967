"""Dia's entries in one config: adding them, taking them back, and seeing the config without them."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import orjson

from dia_adapters.setup.needs import Item, Key
from dia_install import configs
from dia_install.configs import MISSING
from dia_install.disk import sha256
from dia_install.receipts import Entry, Rewind


def needed(need: Key | Item, users_data: Any) -> Iterator[Entry]:
    """The entries that `need` adds to what the user has."""
    found = configs.lookup(users_data, need.key)
    is_item = isinstance(need, Item)
    if (
        not is_item
        and isinstance(need.value, dict)
        and need.value
        and (found is MISSING or isinstance(found, dict))
    ):
        # Key by key, so that what a host or the user adds to the same table is not mistaken for an edit.
        for name, value in need.value.items():
            yield from needed(Key(need.path, (*need.key, name), value), users_data)
        return
    previous = "" if is_item or found is MISSING else orjson.dumps(found, default=str).decode()
    value = orjson.dumps(need.value).decode()
    depth = configs.depth_present(users_data, need.key)
    entry = Entry(str(need.path), list(need.key), is_item, value, previous, depth)
    if not is_held(users_data, entry):
        yield entry


def is_held(data: Any, entry: Entry) -> bool:
    found, value = configs.lookup(data, entry.key), orjson.loads(entry.value)
    return isinstance(found, list) and value in found if entry.is_item else bool(found == value)


def is_overridden(data: Any, entry: Entry) -> bool:
    """Whether someone has since given dia's key another value."""
    return not entry.is_item and configs.lookup(data, entry.key) is not MISSING and not is_held(data, entry)


def reconcile(path: Path, text: str, drop: Sequence[Entry], add: Sequence[Entry]) -> str:
    for entry in reversed(drop):
        text = _withdraw(path, text, entry)
    for entry in add:
        if not is_held(configs.parse(path, text), entry):
            write = configs.append if entry.is_item else configs.put
            text = write(path, text, entry.key, orjson.loads(entry.value))
    return text


def _withdraw(path: Path, text: str, entry: Entry) -> str:
    data = configs.parse(path, text)
    if is_held(data, entry):
        if entry.previous:
            return configs.put(path, text, entry.key, orjson.loads(entry.previous))
        position = [configs.lookup(data, entry.key).index(orjson.loads(entry.value))] if entry.is_item else []
        text = configs.delete(path, text, [*entry.key, *position])
    for depth in range(len(entry.key), entry.depth_found, -1):
        if configs.lookup(configs.parse(path, text), entry.key[:depth]) in ({}, []):
            text = configs.delete(path, text, entry.key[:depth])
    return text


def users_text(path: Path, text: str | None, entries: Sequence[Entry], rewind: Rewind | None) -> str | None:
    """The config as it would be without dia: the very bytes if nobody else has touched it."""
    if text is None or rewind is None:
        return text
    if sha256(text.encode()) == rewind.written:
        for start, end, original in reversed(rewind.splices):
            text = text[:start] + original + text[end:]
    else:
        text = reconcile(path, text, entries, ())
    return None if rewind.created and text.strip() in ("", "{}", "[]") else text


def rewind_to(original: str | None, written: str) -> Rewind:
    new, old = written.splitlines(keepends=True), (original or "").splitlines(keepends=True)
    splices = []
    for change, first, last, old_first, old_last in SequenceMatcher(None, new, old).get_opcodes():
        if change != "equal":
            ours, theirs = "".join(new[first:last]), "".join(old[old_first:old_last])
            head = _shared_start(ours, theirs)
            tail = _shared_start(ours[head:][::-1], theirs[head:][::-1])
            start = sum(map(len, new[:first]))
            splices.append([start + head, start + len(ours) - tail, theirs[head : len(theirs) - tail]])
    return Rewind(sha256(written.encode()), original is None, splices)


def _shared_start(one: str, other: str) -> int:
    shortest = min(len(one), len(other))
    return next((at for at in range(shortest) if one[at] != other[at]), shortest)
