"""Values that a careless or hostile writer might put anywhere."""

from hypothesis import strategies as st

ODD = ["", " ", "-", "--", "-1", "0", "@", "..", "../..", "/", "*", "\0", "\n", "中文", "\ufeff", "x" * 400]
ADDRESSES = ["api", "web", "old", "@lead", "@all", "@repo", "@human", "dia", "session:", "session:docs"]
TIMES = ["1s", "1h30m", "999999999d", "2027-01-01", "0001-01-01T00:00+14:00", "9999-12-31T23:59-14:00"]
EXTREMES = [2**64 - 1, -(2**63), 1e308, "9999-12-31T23:59:59Z", "../../outside", "m-00000000-1", "t-1"]

texts = st.sampled_from(ODD + ADDRESSES + TIMES) | st.text(max_size=12)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 3) | texts | st.sampled_from(EXTREMES),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=3,
)


def altered(data, record):
    """A copy in which one value, at any depth, is another."""
    key = data.draw(st.sampled_from(list(record) if isinstance(record, dict) else range(len(record))))
    is_deeper = isinstance(record[key], dict | list) and record[key] and data.draw(st.integers(0, 3))
    copy = record.copy()
    copy[key] = altered(data, record[key]) if is_deeper else data.draw(values)
    return copy
