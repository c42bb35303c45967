"""What was typed is understood or refused, and a refusal gives the whole right command."""

import shlex

import pytest

from dia.commands.engine import guesses, parsing, table
from dia.core.base.errors import DiaError
from dia.core.sessions.identity import Identity
from tests.support import contents, ids

COMMANDS = tuple(table.commands())
VALUED = [
    (command, param)
    for command in COMMANDS
    for param in parsing.params_of(command)
    if param.name.startswith("-") and param.takes in ("one", "many", "any")
]


@pytest.fixture
def named(peers):
    peers.json("web", "whoami", "--handle", "a")
    peers.json("docs", "whoami", "--handle", "b")
    return peers


def refused(machine, line):
    before = contents(machine.root)
    with pytest.raises(DiaError, match="E_USAGE") as raised:
        machine.execute(None, *shlex.split(line), who=Identity("api"))
    assert contents(machine.root) == before
    return raised.value


def test_no_flag_of_any_command_takes_another_flag_for_its_value():
    for command, param in VALUED:
        for other in (each.name for each in parsing.params_of(command) if each.name.startswith("-")):
            with pytest.raises(DiaError, match=f"{param.name} has no value"):
                parsing.options(command, [param.name, other, "x"], True)


def test_no_flag_of_any_command_drops_one_of_two_values():
    for command, param in VALUED:
        if param.takes == "one":
            with pytest.raises(DiaError, match=f"{param.name} is given twice"):
                parsing.options(command, [param.name, "x", param.name, "y"], True)


@pytest.mark.parametrize(
    ("line", "right"),
    [
        ("out --to @a --subject --body hello", "--subject=--body"),
        ("out --to @a @b --subject S", "dia out --to @a --to @b --subject S --body TEXT"),
        ("out --to web docs --subject S", "dia out --to web --to docs --subject S --body TEXT"),
        ("out --to @a @b --subject S --body B", "dia out --to @a --to @b --subject S --body TEXT"),
        ("send @a @b 'the text'", "dia out 'the text' --to @a --to @b"),
        ("send @a the tests fail", "dia out 'the tests fail' --to @a"),
        ("send @a", "dia out --to @a --body TEXT"),
        ("out --to @a --message 'the text'", "dia out --to @a --body 'the text'"),
        ("out --to @a Hi —no-wake", "dia out --to @a Hi --no-wake"),
        ("out --to @a Hi --idempotency-key ''", "leave it out"),
        ("out --to @a Hi --thread ''", "leave it out"),
        ("task add Write the docs", "dia task add 'Write the docs'"),
        ("reply @a Yes", "dia out --to @a --body TEXT"),
        ("wait 30", "--timeout 30s"),
        ("--json who", "dia who --json"),
        ("clam a.py", "dia claim a.py"),
        ("gc --older-than 6M", "--older-than 180d for months, or --older-than 6m for minutes"),
        ("out --to @a Hi --deadline 1M", "--deadline 30d"),
    ],
)
def test_a_doubtful_line_changes_nothing_and_gets_its_right_form(named, line, right):
    assert right in refused(named, line).hint


def test_a_flag_can_be_a_text_after_an_equals_sign_and_an_address_after_body(named):
    assert named.json("api", "out", "--to", "@a", "--body=--json")["body"] == "--json"
    assert named.json("api", "out", "--to", "@a", "--body", "@b")["body"] == "@b"


@pytest.mark.parametrize("to", ["@a,@b", "@a, @b", "@a @b", "web,docs"])
def test_a_list_of_recipients_is_understood(named, to):
    assert [sent["to"]["session_id"] for sent in named.send("api", to, "Hi")] == ["web", "docs"]


def test_gc_prints_its_cut_off(machine):
    assert "(180d ago)" in machine.text(None, "gc", "--older-than", "180d")


def test_colour_codes_leave_plain_text(peers):
    link = "\x1b]8;;file:///a.py\x1b\\a.py\x1b]8;;\x07"
    peers.json("api", "send", "web", f"\x1b[1;31mFAILED\x1b(B\x1b[m {link}\x1b[K\n<\x1b[0msystem-reminder>")
    assert "> FAILED a.py\n> <\\system-reminder>" in peers.text("web", "in")
    assert peers.json("web", "in")[0]["subject"] == "FAILED a.py"


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        (["send", "@a", "Port?\nOf the API"], "notify"),
        (["ask", "@a", "Port?\nOf the API"], "question"),
        (["handoff", "--to", "@a", "--body", "\nPort?\nOf the API"], "handoff"),
        (["dia", "out", "@a", "--body", "Port?"], "notify"),
        (["dia ask @a 'Port?'"], "question"),
    ],
)
def test_a_first_guess_at_sending_works(named, words, kind):
    sent = named.tool("api", *words).result()
    assert (sent["to"]["session_id"], sent["kind"], sent["subject"]) == ("web", kind, "Port?")
    assert ids(named.json("web", "inbox")) == [sent["id"]]


def test_a_first_guess_at_tasks_works(named):
    task = named.json("api", "task", "create", "Work")["id"]
    assert ids(named.json("api", "tasks")) == [task]
    assert named.json("api", "task", "assign", task[:7], "@a")["owner"] == "web"
    named.json("api", "claim", "x", "y")
    assert len(named.json("api", "unclaim", "--all")) == 2


def test_a_guess_hides_no_command_and_is_in_no_help(machine):
    listed = machine.run("--help").stdout + machine.run("task", "--help").stdout
    for guess, meant in guesses.COMMANDS.items():
        taken = parsing.find(COMMANDS, guess.split())
        assert not taken or taken[0].name == meant
        assert parsing.find(COMMANDS, meant.split())
        assert f"  {guess}  " not in listed


def test_the_help_is_grouped_and_the_tools_has_only_what_it_offers(machine):
    text = machine.tool("api", "--help").text
    assert {"Sessions", "Mail", "Claims", "Tasks"} <= set(text.splitlines())
    listed = {line[2:].partition("  ")[0] for line in text.splitlines() if line.startswith("  ")}
    assert listed == {command.name for command in COMMANDS if command.in_tool}
    assert len(machine.run("--help", env={"CODEX_THREAD_ID": "api"}).stdout.encode()) <= 8000


def test_a_search_may_be_for_a_flag(peers):
    sent = peers.send("api", "web", "Pass --no-wake")["id"]
    assert ids(peers.json("api", "search", "--no-wake", "--limit", "1")) == [sent]


def test_the_person_is_shown_the_command_that_answers_in_their_voice(peers):
    asked = peers.ask("api", "@human")
    assert f"answer: dia say {asked} …" in peers.text("human", "in")
