"""What a model types before it has read the help. These work, and no help lists them."""

from collections.abc import Sequence

COMMANDS = {
    "send": "out",
    "ask": "out --kind question",
    "handoff": "out --kind handoff",
    "inbox": "in",
    "answer": "reply",
    "sessions": "who",
    "tasks": "task list",
    "task ls": "task list",
    "task create": "task add",
    "task new": "task add",
}
# These work wherever the flag that they stand for does.
SYNONYMS = dict.fromkeys(("--description", "--desc"), "--body")
# A refusal gives the command with the right flag.
FLAGS = {
    **dict.fromkeys(("-m", "-b", "--message", "--msg", "--text", "--content"), "--body"),
    **dict.fromkeys(("-s", "--title"), "--subject"),
    **dict.fromkeys(("-t", "--recipient", "--address"), "--to"),
    **dict.fromkeys(("--from", "--as"), "--session"),
    "--type": "--kind",
    "--file": "--body-file",
    "-n": "--limit",
    "-f": "--follow",
}


def _as_one_string(line: str) -> list[str]:
    import shlex

    try:
        return shlex.split(line)
    except ValueError:
        return [line]


def respelled(words: Sequence[str]) -> Sequence[str]:
    """The tool is also given a whole command line as one word, and with `dia` in front."""
    if len(words) == 1 and " " in words[0]:
        words = _as_one_string(words[0])
    if words and words[0] == "dia":
        words = words[1:]
    if len(words) > 1 and words[0] == "wait" and words[1][:1].isdigit():
        return ["wait", "--timeout", *words[1:]]
    for count in (2, 1):
        if meant := COMMANDS.get(" ".join(words[:count])):
            name, _, kind = meant.partition(" --kind ")
            has_kind = any(word.partition("=")[0] == "--kind" for word in words)
            return [*name.split(), *(["--kind", kind] if kind and not has_kind else []), *words[count:]]
    return words
