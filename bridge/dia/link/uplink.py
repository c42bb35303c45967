"""The one process that talks to the hub. It runs while anything uses the store."""

import asyncio
import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from dia import background
from dia.core.base.errors import describe
from dia.core.base.text import one_line
from dia.core.store import layout, locks, outbox
from dia.core.store.store import Store
from dia.link import idling, settings
from dia.live import linking

IDLE_SECONDS = 15
_LOG_LIMIT = 64 << 10
# Libraries load these if they can, and work without: OpenSSL's digests, archives, their own version and
# WebSockets. Together they would add 5 MB.
_NOT_NEEDED = ("_hashlib", "_bz2", "_lzma", "_zstd", "importlib.metadata", "aiohttp")


def _logger(store: Store) -> Callable[[str], None]:
    path, said = linking.own_folder(store).path((), settings.LOG), set[str]()

    def report(problem: str) -> None:
        if problem not in said and len(said) < 1000:
            said.add(problem)
            with suppress(OSError), open(path, "a") as log:
                if log.tell() > _LOG_LIMIT:
                    log.truncate(0)
                log.write(f"{store.stamp()} {one_line(problem)}\n")

    return report


async def _main(store: Store) -> None:
    modules: dict[str, Any] = sys.modules
    modules.update(dict.fromkeys(_NOT_NEEDED))
    from dia.link.exchange import Exchange

    exchange, loop = Exchange(store, _logger(store)), asyncio.get_running_loop()
    exchange.write_state()
    outbox.forget_unawaited(store)
    if locks.acquire(store, layout.LINK, outbox.RUNNING, store.patience) is None:
        return
    users = store.open(layout.LINK, linking.USERS, os.O_RDONLY | os.O_CREAT)

    def end_when_unused() -> None:
        idling.wait_until_unused(users, IDLE_SECONDS)
        loop.call_soon_threadsafe(exchange.done.set)

    threading.Thread(target=end_when_unused, daemon=True).start()
    gc.freeze()
    await exchange.run()
    # Threads that wait for locks would keep the process.
    os._exit(0)


if __name__ == "__main__":
    given_store, (inherited_lock,) = background.given()
    os.set_inheritable(int(inherited_lock), False)
    try:
        asyncio.run(_main(given_store))
    except Exception as failure:
        _logger(given_store)(describe(failure))
