"""Where things are, from this process's environment."""

import os
import sys
from pathlib import Path

import platformdirs
from dia.commands.call import Call

from dia_adapters.needs import Places
from dia_install import apply
from dia_install.plan import Plan


def places_of(call: Call) -> Places:
    return Places(
        home=Path.home(),
        data=platformdirs.user_data_path("dia"),
        root=Path(call.store.root),
        log=platformdirs.user_log_path("dia") / "dia.log",
        python=Path(sys.executable),
        env=dict(os.environ),
    )


def survey(call: Call) -> Plan:
    """A plan that is only read: the receipts, and the files as they are."""
    return apply.survey(places_of(call))
