"""Where things are, from this process's environment."""

import os
import re
import sys
from pathlib import Path

import platformdirs

from dia.commands.engine.call import Call
from dia.core.base.errors import DiaError
from dia_adapters.setup.needs import Places
from dia_install import apply
from dia_install.plan import Plan


def places_of(call: Call) -> Places:
    outside = call.store.outside
    places = Places(
        home=Path.home(),
        data=Path(outside.data),
        config=Path(outside.config),
        cache=Path(outside.cache),
        root=Path(call.store.root),
        log=platformdirs.user_log_path("dia") / "dia.log",
        python=Path(sys.executable),
        env=dict(os.environ),
    )
    # Such a path could not be written into a host's config.
    if re.search("[\ud800-\udfff]", f"{places.home}{places.data}{places.root}{places.python}"):
        problem = "the path of HOME, DIA_ROOT or dia itself is not text in this locale"
        raise DiaError("E_ENCODING", problem, "Use a UTF-8 locale, or set PYTHONUTF8=1.")
    return places


def survey(call: Call) -> Plan:
    """A plan that is only read: the receipts, and the files as they are."""
    return apply.survey(places_of(call))
