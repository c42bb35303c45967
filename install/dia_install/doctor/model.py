"""What one check finds."""

from collections.abc import Sequence
from typing import NamedTuple

from dia_adapters.setup.needs import Finding


class Check(NamedTuple):
    name: str
    detail: str
    findings: Sequence[Finding] = ()
