"""The supervising commands, against their schemas."""

from tests.person.support import at_terminal


def exercise(dia, machine):
    dia("whoami")
    dia.check("say", at_terminal(machine, "say", "a", "Go on", "--json").stdout)
    dia("whoami", session="b")
    dia("follow", "b")
    dia("task add", "Go on")
    assert dia("search", "go")
    assert dia("log")
    dia("notify add", "json://127.0.0.1:9/")
    dia("notify list")
    dia("notify remove", "1")
    for name in ("test", "off", "on"):
        dia(f"notify {name}")
    dia("peek", "b")
