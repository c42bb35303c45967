"""`dia kb`."""

import os
import shlex
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, TypedDict, Unpack

from dia.commands.engine import paging
from dia.commands.engine.call import Call
from dia.commands.engine.model import Output
from dia.commands.text import display
from dia.core.base.errors import DiaError, encodable
from dia.core.base.text import check_filled, check_length, one_line, plural, shorten
from dia.live.framing import inline, quoted
from dia.notes import finding, shelf
from dia.notes import index as note_index
from dia.notes.finding import Entry
from dia.notes.note import Flaw, FlawKind
from dia.notes.shelf import Shelf
from dia.search.database import Index

USUAL_HITS = 10
MOST_PAIRS = 50
_READ_IT_YOURSELF = "Read a note at its path with your own tool."


class Where(TypedDict):
    root: str | None
    persona: str | None
    repo: bool


class Named(TypedDict):
    id: str
    path: str
    title: str


class Hit(Named):
    # Null for a repository's note in the tool, as are `fields` and `body`.
    excerpt: str | None


class Whole(Named):
    fields: dict[str, Any] | None
    body: str | None


class Due(Named):
    review_by: str


class Place(TypedDict):
    id: str | None
    path: str


class NoteProblem(TypedDict):
    path: str
    line: int
    kind: FlawKind
    problem: str


class Indexed(TypedDict):
    root: str
    notes: int
    changed: int
    problems: list[NoteProblem]


def _shelf(call: Call, where: Where) -> Shelf:
    root, persona = where["root"], where["persona"]
    if (root is not None) + (persona is not None) + where["repo"] > 1:
        raise DiaError("E_USAGE", "--root, --persona and --repo cannot be combined", "Give one of them.")
    if root is not None:
        check_filled("--root", root)
        found = Shelf(os.path.normpath(os.path.join(call.cwd, os.path.expanduser(root))), (), "root")
        if not found.exists():
            raise DiaError("E_NOT_FOUND", f"{root} is no folder", "--root names a folder of Markdown files.")
        return found
    personas = shelf.of_personas(call.store)
    choices = f"These personas have notes, for --persona: {', '.join(personas)}." if personas else None
    if persona is not None and persona not in personas:
        raise DiaError("E_NOT_FOUND", f"no persona {shorten(persona, 70)} has notes", choices)
    found = shelf.of_repository(call.repo.root, may_follow=call.may("machine"))
    if persona is None and len(personas) == 1 and not where["repo"]:
        (persona,) = personas
        if found.exists():
            call.store.note(
                f"these are the notes of the persona {persona}; for this repository's, add --repo"
            )
    if persona is not None:
        found = personas[persona]
    if found.way and os.path.islink(found.root):
        raise DiaError(
            "E_NOT_FOUND", f"{found.root} is a link, which the tool does not follow", "Use the shell."
        )
    if not found.exists():
        hint = choices or "Put Markdown files into that folder."
        raise DiaError("E_NOT_FOUND", f"there are no notes: {found.root} is no folder", hint)
    return found


def _ask[T](call: Call, notes: Shelf, question: Callable[[Index], T]) -> T:
    if notes.origin == "root" and not note_index.exists(call.store, notes):
        hint = f"Run: dia kb index --root {shlex.quote(notes.root)}"
        raise DiaError("E_NOT_FOUND", f"{notes.root} has no index; `dia kb index` builds it", hint)
    return note_index.ask(call.store, notes, question)


def _may_read(call: Call, notes: Shelf) -> bool:
    """The tool runs outside the sandbox, and the host may deny an agent a repository's files."""
    return call.may("machine") or notes.origin == "persona"


def _named(notes: Shelf, entry: Entry) -> Named:
    return Named(id=entry.id, path=notes.path_of(entry.path), title=entry.title)


def _line(call: Call, note: Named) -> str:
    path = note["path"].removeprefix(f"{call.cwd}/")
    return one_line(f"{note['id']}  {inline(note['title'], 200)}  {path}")


def _one(notes: Shelf, ask: Callable[[Callable[[Index], list[Entry]]], list[Entry]], name: str) -> Entry:
    check_filled("note", name)
    check_length("note", name, 2000)
    found = ask(lambda index: finding.named(index, name.removeprefix(f"{notes.root}/")))
    if not found:
        raise DiaError(
            "E_NOT_FOUND", f"there is no note {shorten(name, 100)}", "`dia kb search WORDS` finds one."
        )
    if len(found) > 1:
        paths = shorten(", ".join(entry.path for entry in found), 1000)
        raise DiaError(
            "E_AMBIGUOUS", f"{len(found)} notes are named {shorten(name, 100)}", f"Give one of: {paths}"
        )
    return found[0]


def _problem(notes: Shelf, path: str, line: int, flaw: Flaw) -> NoteProblem:
    return NoteProblem(path=notes.path_of(path), line=line, kind=flaw.kind, problem=encodable(flaw.problem))


def _problem_lines(call: Call, problems: Sequence[NoteProblem]) -> list[str]:
    return [
        one_line(f"{each['path'].removeprefix(f'{call.cwd}/')}:{each['line']}: {each['problem']}")
        for each in problems
    ]


def search(
    call: Call, *, terms: Sequence[str], limit: str | None = None, **where: Unpack[Where]
) -> Output[list[Hit]]:
    notes, asked = _shelf(call, where), finding.Search.of(" ".join(terms))
    most = call.window.limit if limit is None else paging.whole_number("--limit", limit)
    most = USUAL_HITS if most is None else most or None
    found = _ask(call, notes, lambda index: finding.search(index, asked, most and most + 1))
    may_read = _may_read(call, notes)
    hits = [
        Hit(**_named(notes, entry), excerpt=excerpt if may_read else None) for entry, excerpt in found[:most]
    ]

    def render() -> str:
        lines = [
            _line(call, hit) + (f"\n  {inline(hit['excerpt'], 200)}" if hit["excerpt"] else "")
            for hit in hits
        ]
        if len(found) > len(hits):
            lines.append("… there are more; add words, or --limit N")
        if hits and not may_read:
            lines.append(_READ_IT_YOURSELF)
        return "\n".join(lines) or f"No note in {notes.root} has those words."

    return Output(hits, render)


def query(
    call: Call, *, pairs: Sequence[str], limit: str | None = None, **where: Unpack[Where]
) -> Output[list[Named]]:
    wanted = []
    for name, is_pair, value in (pair.partition("=") for pair in pairs):
        if not (name and is_pair) or len(pairs) > MOST_PAIRS:
            raise DiaError(
                "E_USAGE", f"give up to {MOST_PAIRS} of FIELD=VALUE", "For example: dia kb query tags=api"
            )
        wanted.append((name, value))
    notes = _shelf(call, where)
    found = _ask(call, notes, lambda index: finding.with_fields(index, wanted))
    chosen, more = display.cut(call, [_named(notes, entry) for entry in found], limit)
    return Output(
        chosen, lambda: "\n".join([*(_line(call, each) for each in chosen), *more]) or "No note has that."
    )


def get(call: Call, *, note: str, **where: Unpack[Where]) -> Output[Whole]:
    notes = _shelf(call, where)
    entry = _one(notes, lambda question: _ask(call, notes, question), note)
    whole = Whole(**_named(notes, entry), fields=None, body=None)
    if not _may_read(call, notes):
        return Output(whole, lambda: f"{_line(call, whole)}\n{_READ_IT_YOURSELF}")
    read = note_index.read(notes, entry.path)
    for flaw in read.flaws:
        call.store.note(f"{whole['path']}: {flaw.problem}")
    whole["fields"], whole["body"] = read.fields, read.body
    body = read.body.strip("\n")
    return Output(whole, lambda: f"{_line(call, whole)}\n{quoted(body) if call.is_for_agent else body}")


def path(call: Call, *, note: str | None = None, **where: Unpack[Where]) -> Output[Place]:
    notes = _shelf(call, where)
    place = Place(id=None, path=encodable(notes.root))
    if note is not None:
        entry = _one(notes, lambda question: note_index.ask(call.store, notes, question), note)
        place = Place(id=entry.id, path=notes.path_of(entry.path))
    return Output(place, lambda: place["path"])


def index(call: Call, **where: Unpack[Where]) -> Output[Indexed]:
    notes = _shelf(call, where)
    changed, (count, flaws) = note_index.build(
        call.store, notes, lambda index: (finding.count(index), finding.flaws(index))
    )
    problems = [_problem(notes, path, 1, flaw) for path, flaw in flaws]
    summary = f"Indexed {plural(count, 'note')} in {notes.root}; {changed} new, changed or gone."
    result = Indexed(root=encodable(notes.root), notes=count, changed=changed, problems=problems)
    return Output(result, lambda: "\n".join([summary, *_problem_lines(call, problems)]))


def lint(call: Call, **where: Unpack[Where]) -> Output[list[NoteProblem]]:
    from dia.notes.lint import findings

    notes = _shelf(call, where)
    problems = [_problem(notes, *each) for each in findings(notes, call.repo.root)]
    return Output(
        problems,
        lambda: "\n".join(_problem_lines(call, problems)) or "No problems.",
        exit_code=int(bool(problems)),
    )


def review(call: Call, **where: Unpack[Where]) -> Output[list[Due]]:
    notes, today = _shelf(call, where), date.fromtimestamp(call.store.now()).isoformat()
    found, flaws = note_index.ask(
        call.store, notes, lambda index: (finding.due(index, today), finding.flaws(index))
    )
    if unsure := {path for path, flaw in flaws if flaw.kind == "front-matter"}:
        call.store.note(
            f"{plural(len(unsure), 'note')} with bad front matter may be due too; see `dia kb lint`"
        )
    due = [Due(**_named(notes, entry), review_by=day) for entry, day in found]
    return Output(
        due,
        lambda: "\n".join(f"{each['review_by']}  {_line(call, each)}" for each in due) or "No note is due.",
    )
