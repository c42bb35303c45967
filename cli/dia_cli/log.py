"""Where adapters' failures go, since they must not disturb a host. `dia doctor` reads it."""

import logging
import os
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from dia.core.base.text import one_line

SIZE = 128 << 10


def write(problem: str) -> None:
    from platformdirs import user_log_dir

    path = os.environ.get("DIA_LOG") or os.path.join(user_log_dir("dia"), "dia.log")
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        handler = RotatingFileHandler(path, maxBytes=SIZE, backupCount=1, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
        handler.handle(logging.makeLogRecord({"msg": one_line(problem)}))
        handler.close()
