"""The supervising commands, against their schemas."""

from tests.person.support import at_terminal


def exercise(dia, machine):
    dia("whoami")
    dia.check("say", at_terminal(machine, "say", "a", "Go on", "--json").stdout)
