"""The rows of the command table that are about notes."""

from dia.commands.engine.model import LIMIT, Command, Effect, Param, Right, command

_WHERE = (
    Param("--root", "the folder of notes", metavar="DIR", needs=("machine",)),
    Param("--persona", "use this persona's notes", metavar="ID"),
    Param("--repo", "use this repository's notes, even if a persona has some", "switch"),
)
_NOTE = Param("note", "a note's id or path", metavar="NOTE")
_SHELL: tuple[Right, ...] = ("machine",)


def _kb(
    name: str, summary: str, *params: Param, effect: Effect = "read-only", needs: tuple[Right, ...] = ()
) -> Command:
    row = command(f"kb {name}", f"notes.kb:{name}", effect, summary, *params, *_WHERE, needs=needs)
    return row._replace(takes_session=False)


COMMANDS = (
    _kb("search", "Find notes, best first", Param("terms", "words, or a question", "many", "WORDS"), LIMIT),
    _kb(
        "query",
        "List notes by their front matter",
        Param("pairs", "all must hold", "many", "FIELD=VALUE"),
        LIMIT,
    ),
    _kb("get", "Print a note", _NOTE),
    _kb(
        "path",
        "Print where a note lies, or the folder of notes",
        _NOTE._replace(takes="optional"),
        needs=_SHELL,
    ),
    _kb("index", "Build the index of the notes", effect="idempotent", needs=_SHELL),
    _kb("lint", "Find broken links, repeated ids and bad front matter", needs=_SHELL),
    _kb("review", "List the notes that are past their review_by", needs=_SHELL),
)
