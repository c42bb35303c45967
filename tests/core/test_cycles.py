from hypothesis import given
from hypothesis import strategies as st

from dia.core.work.graph import circles
from tests.faults.effort import effort

nodes = st.sampled_from("abcdefg")


@effort(200)
@given(st.dictionaries(nodes, st.lists(nodes, max_size=3)))
def test_a_cycle_is_the_nodes_that_reach_each_other(waits_on):
    reach = {node: set(others) & waits_on.keys() for node, others in waits_on.items()}
    for _ in waits_on:
        reach = {node: others.union(*(reach[other] for other in others)) for node, others in reach.items()}
    groups = {tuple(sorted(other for other in reach[node] if node in reach[other])) for node in reach}
    assert circles(waits_on) == sorted(map(list, groups - {()}))
