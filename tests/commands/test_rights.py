"""What an agent's shell and the tool may not do."""

import os

import pytest

from dia.commands.engine import table
from dia_adapters import HOSTS

MARKS = sorted({name for host in HOSTS.values() for name in (host.variable, *host.marks)})


@pytest.mark.parametrize("mark", MARKS)
def test_an_agents_shell_acts_neither_as_the_person_nor_as_another_agent(machine, mark):
    lock = machine.host("other")
    asked = machine.ask("other", "human")
    for session, code in (("human", "E_NOT_PERSON"), ("other", "E_IDENTITY")):
        by_flag = machine.run("reply", asked, "Yes", "--session", session, env={mark: "agent"})
        by_variable = machine.run("reply", asked, "Yes", env={mark: "agent", "DIA_SESSION_ID": session})
        assert [done.stderr.partition(":")[0] for done in (by_flag, by_variable)] == [code, code]
    assert machine.json(None, "show", asked)["state"] == "pending"
    os.close(lock)


def test_the_person_can_act_from_an_ides_terminal(machine):
    ide = {"CLAUDECODE": "1", "TERM_PROGRAM": "vscode"}
    assert machine.run("in", "--session", "human", env=ide).returncode == 0
    assert machine.run("in", "--session", "human", env=ide | {"CLAUDE_CODE_SESSION_ID": "s1"}).returncode == 1


@pytest.mark.parametrize("name", [command.name for command in table.commands() if not command.in_tool])
def test_the_tool_says_where_a_command_that_it_lacks_can_be_run(machine, name):
    refusal = machine.tool("agent", *name.split(), "word").error
    assert (refusal.code, refusal.hint.partition(": ")[2]) == ("E_USAGE", f"dia {name} word")


def test_description_is_another_word_for_body(machine):
    assert machine.json("a", "task", "add", "Title", "--description", "Text")["body"] == "Text"
