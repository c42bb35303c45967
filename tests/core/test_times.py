import pytest

from dia.core.base import times
from dia.core.base.errors import DiaError


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90s", 90),
        ("30m", 1800),
        ("1D", 86400),
        ("1h30m", 5400),
        ("0.5h", 1800),
        ("1970-01-01T09:00+08:00", 3600),
    ],
)
def test_a_duration_or_a_time(text, seconds):
    assert times.parse_time("--ttl", text, 0) == seconds


@pytest.mark.parametrize("text", ["", "90", "-1h", "1w", "h", "1e3s", "٣s", "99999d", "2027-13-01"])
def test_anything_else_names_the_flag(text):
    with pytest.raises(DiaError, match="E_USAGE: --ttl"):
        times.parse_time("--ttl", text, 0)


@pytest.mark.parametrize(
    ("now", "age"), [(1000, "0s ago"), (1180, "3m ago"), (8200, "2h ago"), (400, "in 10m")]
)
def test_ages(now, age):
    assert times.age(times.stamp(1000), now) == age
