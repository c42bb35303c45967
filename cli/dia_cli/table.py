"""The commands that run a server or a screen of their own."""

from dia.commands.model import Command, Param

COMMANDS = (
    Command(
        "serve",
        "Speak the line protocol, for plugins",
        "dia_cli.serve:serve",
        (Param("--stdio", "on stdin and stdout", "switch"),),
        takes_json=False,
    ),
    Command("demo", "See two scratch sessions talk; needs no host", "dia_cli.demo:demo", effect="read-only"),
)
