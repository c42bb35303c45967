"""collab/config.json."""

from typing import Any, TypedDict, cast

import orjson

from dia.core.base.shapes import conform
from dia.core.store import layout, locks
from dia.core.store.files import damaged
from dia.core.store.store import Store


class Config(TypedDict):
    enabled: bool
    disabled_personas: list[str]
    wake_budget: int
    max_hops: int


class _Stored(TypedDict):
    enabled: bool | None
    disabled_personas: list[str] | None
    wake_budget: int | None
    max_hops: int | None


class _Unchecked(TypedDict):
    pass


def _given(store: Store) -> dict[str, Any]:
    stored: Any = store.load(layout.COLLAB, "config", _Unchecked) or {}
    return {key: value for key, value in stored.items() if value is not None}


def load(store: Store) -> Config:
    config = {"enabled": True, "disabled_personas": [], "wake_budget": 30, "max_hops": 3}
    with store.noting_damage():
        for key, value in _given(store).items():
            # One mistyped limit must not undo `enabled: false`.
            try:
                conform({key: value}, _Stored)
                config[key] = value
            except ValueError as error:
                store.note(damaged(store.path(layout.COLLAB, "config.json"), str(error)).message)
    return cast(Config, config)


def update(store: Store, **changes: Any) -> Config:
    with locks.named(store, "config"):
        options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
        store.write(layout.COLLAB, "config.json", orjson.dumps(_given(store) | changes, option=options))
        store.sync(layout.COLLAB)
    return load(store)
