"""An agent asks, and the person answers on the real board."""

import pytest

from tests.hosts.harness.steps import dia
from tests.hosts.harness.waiting import marker
from tests.hosts.test_person import as_the_users


@pytest.mark.needs("wake")
def test_an_answer_on_the_board_arrives_as_the_users(world, host):
    world.configure_dia(wake_budget=0)
    session = host.open()
    session.run(dia("out", "--to", "@human", "--kind", "question", "--body", "Drop the column?"))
    board = world.tmux.open("board", [world.bin / "dia", "board"], world.project, world.env)
    board.wait_for("Drop the column?")
    board.press("2")
    board.wait_for("r reply")
    board.press("r")
    board.wait_for("Reply to")
    words = marker("yes")
    board.type(words)
    board.wait_for(words)
    board.press("C-s")
    assert as_the_users(session, words)
    board.wait_for("No mail for @human")
