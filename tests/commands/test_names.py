"""A session has one name in all output, and whatever dia prints as a name is an address."""

import os

import orjson
import pytest

from dia.core.sessions import addresses, sessions

CLAUDE = "0b6f3c52-7d1e-4a90-b7c4-55e2d0881c6c"
OPENCODE = "ses_4f2a91c07ffeXq81zbAL60Lojt"


@pytest.fixture
def hosted(peers):
    locks = [peers.host(CLAUDE, "claude"), peers.host(OPENCODE)]
    yield peers
    for lock in locks:
        os.close(lock)


def reached(machine, address):
    return machine.send("api", address, address)["to"]["session_id"]


@pytest.mark.parametrize(
    "address",
    ["claude:881c6c", "d0881c6c", "@d0881c6c", "881c6c", "session:d0881c6c", "claude:881c6c (d0881c6c)"],
)
def test_each_printed_form_of_an_id_is_an_address(hosted, address):
    assert reached(hosted, address) == CLAUDE


@pytest.mark.parametrize(
    "address", ["lead", "LEAD", "Release work", '"Release work"', "Release w…", '"Release work" (@lead)']
)
def test_a_handle_and_a_title_are_addresses(hosted, address):
    hosted.json(CLAUDE, "whoami", "--handle", "lead", "--name", "Release work")
    assert reached(hosted, address) == CLAUDE


def test_a_title_or_a_handle_takes_no_other_sessions_mail(hosted):
    hosted.json("web", "whoami", "--handle", "lead")
    for title in ("lead", "@lead", "web", "human"):
        hosted.json("docs", "whoami", "--name", title)
        assert reached(hosted, title) != "docs"
    hosted.json("docs", "whoami", "--handle", "AL60Lojt", "--name", "Same")
    hosted.json("web", "whoami", "--name", "Same")
    for address in ("AL60Lojt", "Same"):
        assert hosted.outcome("api", "out", "--to", address, "--body", "Hi") == "E_AMBIGUOUS"


def test_long_ids_that_people_chose_keep_their_names_apart(machine):
    chosen = ["team-alpha-backend-worker-01", "team-bravo-backend-worker-01"]
    machine.register("api", *chosen)
    assert [reached(machine, addresses.of(machine.store, each)) for each in chosen] == chosen


@pytest.mark.parametrize("name", ["AL60Lojt", "60Lojt", "opencode:60Lojt", "@lead", f"session:{OPENCODE}"])
def test_a_printed_name_acts_as_that_session_and_makes_no_twin(hosted, name):
    hosted.json(OPENCODE, "whoami", "--handle", "lead")
    asked, before = hosted.ask("api", OPENCODE), sessions.all_ids(hosted.store)
    assert hosted.json(name, "in")[0]["id"] == asked
    assert hosted.outcome("lead", "in") == "E_AMBIGUOUS_SESSION"
    assert sessions.all_ids(hosted.store) == before


def test_the_variable_makes_no_twin_and_a_short_id_is_no_way_round_the_guard(hosted):
    printed = hosted.run("whoami", "--json", env={"DIA_SESSION_ID": "AL60Lojt"}).stdout
    assert orjson.loads(printed)["session_id"] == OPENCODE
    refused = hosted.run("in", "--session", "AL60Lojt", env={"CLAUDE_CODE_SESSION_ID": CLAUDE})
    assert refused.stderr.startswith("E_IDENTITY")


def test_a_chosen_id_is_not_taken_for_the_end_of_another(machine):
    machine.register("my-backend")
    assert machine.json("backend", "whoami")["session_id"] == "backend"
