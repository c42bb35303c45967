"""All text passes through here on its way out: it is made safe once, and cut to an agent's budget."""

from typing import Any

import orjson

from dia.commands.engine import paging
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.core.base.errors import DiaError
from dia.core.base.text import cut_to, one_line, plural, printable, size
from dia.live.framing import defused, unframed


def safe_text(text: str) -> str:
    """No renderer has to remember that peers wrote some of its text."""
    return unframed(defused(printable(text)))


def json_text(value: object) -> str:
    """The escape leaves each value as it is, and no tag for a model to read."""
    return orjson.dumps(value).decode().replace("<", "\\u003c")


def error_text(error: DiaError) -> str:
    parts = filter(None, (one_line(str(error)), error.hint))
    return "\n".join(cut_to(safe_text(part), paging.TEXT_BYTES // 2) for part in parts)


def notes(call: Call) -> list[str]:
    found = [defused(one_line(note)) for note in call.store.notes]
    return paging.few_notes(found) if found and call.is_bounded else found


def _fitted(output: Output[Any], text: str, first_line: int | None) -> str:
    """With no `first_line`, the command is not one to run again."""
    part, left = paging.part_of(text, first_line or 1)
    if not left:
        return part
    if first_line:
        how = f"run it again with --from-line {first_line + part.count(chr(10)) + 1}"
    else:
        how = output.rest or "the command did all of its work; a listing shows the result"
    return f"{part}\n… cut, {plural(left, 'more line')}: {how}"


def text_of(
    call: Call, output: Output[Any], *, is_script: bool = False, first_line: int | None = None
) -> str:
    """A command that has no --json prints a script, or nothing. That is never cut."""
    if call.request.wants == "value":
        return ""
    if call.as_json:
        text = json_text(output.value)
    elif not output.is_verbatim:
        text = safe_text(output.render())
    else:
        text = output.render() if is_script else defused(output.render())
    if first_line == 0 and call.may("machine"):
        return text
    is_too_long = not is_script and size(text) > paging.TEXT_BYTES and call.is_bounded
    if is_too_long or (first_line or 0) > 1:
        if call.as_json and isinstance(output.value, list):
            # With an item on each line, a part ends between two items.
            text = "[" + ",\n".join(map(json_text, output.value)) + "]"
        text = _fitted(output, text, 1 if first_line == 0 else first_line)
    return f"{text}\n{output.left_out}" if call.as_json and output.left_out else text
