"""`dia task import`."""

import json
import os

from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.work.task_text import editing
from dia.core.base.errors import DiaError
from dia.core.base.text import plural
from dia.core.work import exports, task_import
from dia.core.work.task_import import Imported

FILE_LIMIT = 64 << 20


def _text(call: Call, file: str) -> str:
    try:
        if file == "-":
            data = call.streams.read(FILE_LIMIT + 1)
        else:
            with open(os.path.join(call.cwd, file), "rb") as opened:
                data = opened.read(FILE_LIMIT + 1)
        if len(data) > FILE_LIMIT:
            raise DiaError("E_TOO_LARGE", f"{file} is over {FILE_LIMIT >> 20} MiB", "Import it in parts.")
        # PowerShell's `>` writes UTF-16.
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise DiaError(
            "E_ENCODING", f"{file} is not UTF-8 (byte {error.start})", "Save it as UTF-8."
        ) from None
    except (OSError, ValueError) as error:
        raise DiaError("E_IMPORT", f"cannot read {file}: {error}", "Check the path.") from None


def import_file(call: Call, *, file: str) -> Output[Imported]:
    export = exports.parse(_text(call, file), call.store.now())
    with editing(call) as editor:
        done = task_import.add_all(editor, export, call.repo)

    def render() -> str:
        tasks, links = plural(done["added"], "task"), plural(done["links"], "link")
        lines = [f"Imported {tasks} with {links}; {done['ready']} ready."]
        if done["existing"]:
            lines.append(f"{done['existing']} had been imported before, and did not change.")
        if done["left_out"]:
            counts = ", ".join(f"{what} ({count})" for what, count in done["left_out"].items())
            lines.append(f"Left out, since a task has no field for them: {counts}.")
        if done["woken"]:
            lines.append(f"Woke {plural(len(done['woken']), 'session')} that waited for a task.")
        return "\n".join(lines)

    return Output(done, render)
