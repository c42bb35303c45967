"""The commands that belong to the entry point: servers, screens and completion."""

from dia.commands.engine.model import Command, Param

SHELLS = ("bash", "zsh", "fish")

COMMANDS = (
    Command(
        "board",
        "Watch the status live, and answer as @human",
        "dia_cli.board:board",
        takes_json=False,
        needs=("machine", "oversight"),
    ),
    Command(
        "mcp",
        "Serve the dia tool over MCP on stdio, for a host with no adapter",
        "dia_cli.mcp:mcp",
        (
            Param("--name", "the name that others see"),
            Param("--handle", "become @HANDLE"),
        ),
        takes_session=True,
        takes_json=False,
    ),
    Command(
        "completion",
        "Print a shell's completion script",
        "dia_cli.completion:completion",
        (Param("shell", ", ".join(SHELLS), choices=SHELLS),),
        effect="read-only",
        takes_json=False,
    ),
    Command(
        "serve",
        "Speak the line protocol, for plugins",
        "dia_cli.serve:serve",
        (Param("--stdio", "on stdin and stdout", "switch"),),
        takes_json=False,
    ),
    Command(
        "demo",
        "Play a question, a conflict and a landing; needs no host",
        "dia_cli.demo:demo",
        effect="read-only",
    ),
)
