"""`dia hook HOST` and `dia watcher HOST`. Whatever goes wrong, they end quietly and with 0."""

import gc
import json
import os
import signal
from collections.abc import Callable
from importlib import import_module
from typing import NoReturn

import orjson

from dia.core.base.errors import DiaError, describe
from dia.core.base.shapes import conform
from dia.core.store.store import Store, root_from
from dia.core.upkeep import recovery
from dia_adapters.hooks.hooking import Hook, HookAdapter, Payload
from dia_cli import process

# With Python's start-up, this keeps a host waiting for under 2 s.
TIME_LIMIT = 1.5
LOCK_PATIENCE = 1.0
PAYLOAD_LIMIT = 64 << 20


def _give_up(*_: object) -> NoReturn:
    process.log("a hook ran out of time")
    os._exit(0)


def _hook(host: str) -> Hook:
    # A script in front of this hook may have taken the start of its input.
    start = os.environb.pop(b"DIA_INPUT_START", b"")
    try:
        # orjson refuses half an emoji, which a host leaves when it cuts a tool's output.
        payload = conform(json.loads(start + process.read_stdin(PAYLOAD_LIMIT)), Payload)
    except ValueError:
        raise DiaError("E_HOOK", f"{host} sent a payload that dia cannot read") from None
    store = Store(root_from(os.environ), patience=LOCK_PATIENCE)
    inherited = process.inherited()
    return Hook(
        host, store, payload, os.environ, inherited, lambda out: process.write(orjson.dumps(out).decode())
    )


def _failing_open(host: str, work: Callable[[HookAdapter, Hook], int]) -> int:
    if os.environ.get("DIA_MSG") == "0":
        return 0
    signal.signal(signal.SIGALRM, _give_up)
    signal.setitimer(signal.ITIMER_REAL, TIME_LIMIT)
    try:
        return work(import_module(f"dia_adapters.hosts.{host}.hooks"), _hook(host))
    except Exception as error:
        process.log(describe(error))
        return 0


def hook(host: str) -> int:
    def work(adapter: HookAdapter, run: Hook) -> int:
        recovery.finish_interrupted(run.store)
        adapter.handle(run)
        for note in run.store.notes:
            process.log(note)
        return 0

    return _failing_open(host, work)


def watcher(host: str, *, quiet: bool) -> int:
    def work(adapter: HookAdapter, run: Hook) -> int:
        signal.setitimer(signal.ITIMER_REAL, 0)
        gc.enable()
        return adapter.watch(run, process.log, quiet=quiet)

    return _failing_open(host, work)
