"""Seeded and quick by default; random and long with DIA_SOAK=1."""

from hypothesis import HealthCheck, settings

from tests.support import SOAK


def effort(examples, **more):
    return settings(
        max_examples=examples * (20 if SOAK else 1),
        derandomize=not SOAK,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        **more,
    )
