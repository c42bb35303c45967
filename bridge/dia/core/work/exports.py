"""Reads other trackers' exports: beads' `issues.jsonl`, and what `gh issue list --json` prints. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import LINE_LIMIT
from dia.core.work import ledger

Row = dict[str, Any]

GH_COMMAND = "gh issue list --state all --limit 1000 --json number,title,body,state,stateReason,labels,url"
_BEADS_STATUSES = {"open": "todo", "in_progress": "doing", "hooked": "doing", "closed": "done"}
# beads keeps these beside its issues, and never offers them as work.
_BEADS_OTHER_TYPES = ("merge-request", "gate", "molecule", "message", "agent", "role", "rig")
_BEADS_SECTIONS = {"design": "Design", "acceptance_criteria": "Acceptance criteria", "notes": "Notes"}
_BEADS_READ = {"id", "_type", "title", "description", "status", "priority", "dependencies", "created_at"}
_GH_READ = {"number", "title", "body", "state", "stateReason", "closed", "blockedBy", "blocking", "createdAt"}
_PRIORITY_WORDS = {"critical": 0, "urgent": 0, "high": 1, "medium": 2, "normal": 2, "low": 3}
_PRIORITY_LABEL = r"(?i)(?:prio(?:rity)?\W*p?|p)([0-4])\b.*|prio(?:rity)?\W+(\w+).*|(\w+)\W+priority"
# A line that begins so, or a heading with a list below it.
_BLOCKED_BY = (
    r"(?im)^[ \t>*_#-]{0,12}(?:blocked by|depends on)[*_: \t]{0,8}"
    r"((?:#\d{1,9}|and|[, ]){0,400}(?:\s{1,6}[-*] (?:\[.\] )?#\d{1,9}(?=\s|$)[^\n#]{0,300}){0,100})"
)


class Issue(NamedTuple):
    source: str
    title: str
    body: str
    status: str
    # Why it is blocked, or as what it was closed.
    reason: str | None
    priority: int
    judge: str | None
    created_at: str | None
    # The sources of those that it waits for.
    deps: list[str]


class Export(NamedTuple):
    issues: list[Issue]
    # What a task has no field for, and how often it came.
    left_out: Counter[str]


def _refusal(problem: str) -> DiaError:
    return DiaError("E_IMPORT", problem, f"Give beads' issues.jsonl, or what this prints: {GH_COMMAND}")


def _field(row: Row, name: str, kind: type) -> Any:
    value = row.get(name)
    if value is not None and type(value) is not kind:
        raise _refusal(f"issue {row.get('number') or row.get('id')}: `{name}` is not {kind.__name__}")
    return kind() if value is None else value


def _objects(row: Row, name: str) -> list[Row]:
    """gh gives links as a list, or as `{"nodes": [...]}`."""
    items = _field(row[name], "nodes", list) if isinstance(row.get(name), dict) else _field(row, name, list)
    if not all(isinstance(item, dict) for item in items):
        raise _refusal(f"issue {row.get('number') or row.get('id')}: `{name}` is not a list of objects")
    return list(items)


def _instant(row: Row, name: str) -> str | None:
    text = _field(row, name, str)
    return times.stamp(times.instant(text)) if times.is_instant(text) else None


def _count_unread(row: Row, read: set[str], left_out: Counter[str]) -> None:
    left_out.update(name for name, value in row.items() if value and name not in read)


def _is_beads_work(row: Row) -> bool:
    is_other = row.get("_type", "issue") != "issue" or row.get("issue_type") in _BEADS_OTHER_TYPES
    return not (
        is_other or row.get("status") == "tombstone" or row.get("ephemeral") or row.get("is_template")
    )


class _Beads:
    def __init__(self, rows: list[Row], now: float) -> None:
        self.now, self.left_out = now, Counter[str]()
        rows = [row | {"status": (_field(row, "status", str) or "").strip().lower()} for row in rows]
        # The last line about an issue holds.
        self.rows = {_field(row, "id", str): row for row in rows if row.get("_type", "issue") == "issue"}
        self.left_out["records that are not work"] = sum(not _is_beads_work(row) for row in rows)
        self.children: dict[str, list[str]] = {}
        for key, row in self.rows.items():
            for parent in self.links(row, "parent-child"):
                self.children.setdefault(parent, []).append(key)

    def links(self, row: Row, *kinds: str) -> list[str]:
        links = _objects(row, "dependencies")
        return [_field(link, "depends_on_id", str) for link in links if link.get("type", "blocks") in kinds]

    def with_open_parents(self, row: Row) -> list[Row]:
        """What holds up a parent holds up its children."""
        family, seen = [row], {row["id"]}
        for member in family:
            for key in self.links(member, "parent-child"):
                if key not in seen and key in self.rows and self.rows[key].get("status") != "closed":
                    seen.add(key)
                    family.append(self.rows[key])
        return family

    def blockers(self, row: Row) -> Iterator[str]:
        for member in self.with_open_parents(row):
            yield from self.links(member, "blocks", "conditional-blocks")
            for key in self.links(member, "waits-for"):
                yield from self.children.get(key, [])

    def status(self, row: Row, blockers: list[str]) -> tuple[str, str | None]:
        status = _field(row, "status", str) or "open"
        if status not in _BEADS_STATUSES or (status == "open" and row.get("pinned")):
            return "blocked", f"{'pinned' if status == 'open' else status} in beads"
        for member in self.with_open_parents(row) if status == "open" else ():
            if (until := _instant(member, "defer_until")) and times.instant(until) > self.now:
                return "blocked", f"deferred in beads until {until[:10]}"
        for other in filter(None, map(self.rows.get, blockers if status == "open" else ())):
            if not _is_beads_work(other) and other.get("status") not in ("closed", "tombstone"):
                return "blocked", f"waits for {other['id']} in beads"
        return _BEADS_STATUSES[status], None

    def issue(self, row: Row) -> Issue:
        priority = ledger.DEFAULT_PRIORITY if row.get("priority") is None else _field(row, "priority", int)
        if not row.get("id") or priority not in ledger.PRIORITIES:
            raise _refusal(f"issue {row.get('id')}: it needs an id, and a priority from 0 to 4")
        _count_unread(row, _BEADS_READ | _BEADS_SECTIONS.keys(), self.left_out)
        kinds = (str(link.get("type", "blocks")) for link in _objects(row, "dependencies"))
        self.left_out.update(f"{kind} links" for kind in kinds if kind not in ("blocks", "waits-for"))
        sections = {title: _field(row, name, str) for name, title in _BEADS_SECTIONS.items()}
        judge = (
            sections.pop("Acceptance criteria") if len(sections["Acceptance criteria"]) <= LINE_LIMIT else ""
        )
        parts = [
            _field(row, "description", str),
            *(f"## {key}\n\n{text}" for key, text in sections.items() if text),
        ]
        blockers = [key for key in dict.fromkeys(self.blockers(row)) if key != row["id"]]
        return Issue(
            f"beads:{row['id']}",
            _field(row, "title", str),
            "\n\n".join(filter(None, parts)),
            *self.status(row, blockers),
            priority,
            judge or None,
            _instant(row, "created_at"),
            [f"beads:{key}" for key in blockers],
        )


def _gh_source(row: Row, repository: str = "") -> str:
    url = re.fullmatch(r"https?://[^/]+/([^/]+/[^/]+)/(?:issues|pull)/\d+", _field(row, "url", str))
    return f"gh:{url[1] if url else repository}#{_field(row, 'number', int)}"


def _label_priority(label: Row) -> int | None:
    if match := re.fullmatch(_PRIORITY_LABEL, _field(label, "name", str)[:100]):
        return int(match[1]) if match[1] else _PRIORITY_WORDS.get((match[2] or match[3]).lower())
    return None


def _gh_status(row: Row) -> tuple[str, str | None]:
    state = _field(row, "state", str).upper() or ("CLOSED" if row.get("closed") else "OPEN")
    if state not in ("OPEN", "CLOSED"):
        raise _refusal(f"issue {row['number']}: its state is neither OPEN nor CLOSED")
    closed_as = {"NOT_PLANNED": "dropped", "DUPLICATE": "duplicate"}.get(
        _field(row, "stateReason", str).upper()
    )
    return ("todo", None) if state == "OPEN" else ("dropped" if closed_as else "done", closed_as)


def _of_gh(rows: list[Row]) -> Export:
    issues, left_out = {}, Counter[str]()
    repository = _gh_source(rows[0]).removeprefix("gh:").partition("#")[0]
    sources = {_gh_source(row) for row in rows}
    titles = {_field(row, "number", int): row.get("title") for row in rows}

    def linked(row: Row, name: str) -> dict[str, Row]:
        found = {}
        for other in _objects(row, name):
            # If the export has no addresses, only its title tells another repository's issue from ours.
            title = titles.get(_field(other, "number", int))
            is_ours = not repository and (title is None or other.get("title") in (None, title))
            found[_gh_source(other | {"url": None} if is_ours else other, repository)] = other
        return found

    for row in rows:
        if not _field(row, "number", int):
            raise _refusal("an issue has no `number`")
        _count_unread(row, _GH_READ | {"labels", "url"}, left_out)
        priorities = [_label_priority(label) for label in _objects(row, "labels")]
        left_out["labels"] += priorities.count(None)
        priority = min((each for each in priorities if each is not None), default=ledger.DEFAULT_PRIORITY)
        (status, reason), body, blockers = _gh_status(row), _field(row, "body", str), linked(row, "blockedBy")
        outside = [
            key for key, other in blockers.items() if key not in sources and other.get("state") == "OPEN"
        ]
        if outside and status == "todo":
            status, reason = "blocked", f"waits for {', '.join(outside[:5])}, which the export lacks"
        written = re.findall(r"#(\d+)", " ".join(re.findall(_BLOCKED_BY, body)))
        deps = [*blockers, *(f"gh:{repository}#{int(number)}" for number in written)]
        source, title, created = _gh_source(row), _field(row, "title", str), _instant(row, "createdAt")
        issues[source] = Issue(source, title, body, status, reason, priority, None, created, deps)
    for row in rows:
        for source in linked(row, "blocking").keys() & sources:
            issues[source].deps.append(_gh_source(row))
    # gh lists the newest first.
    return Export(sorted(issues.values(), key=lambda issue: int(issue.source.rpartition("#")[2])), left_out)


def _rows(text: str) -> list[Row]:
    try:
        whole = orjson.loads(text)
        rows = whole if isinstance(whole, list) else [whole]
    except orjson.JSONDecodeError as error:
        if text.lstrip().startswith("["):
            raise _refusal(f"line {error.lineno} is not JSON: {error.msg}") from None
        rows = []
        for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
            try:
                rows += [orjson.loads(line)] if line.strip() else []
            except orjson.JSONDecodeError as error:
                raise _refusal(f"line {number} is not JSON: {error.msg}") from None
    if not all(isinstance(row, dict) for row in rows):
        raise _refusal("it is JSON, but not a list of issues")
    return rows


def parse(text: str, now: float) -> Export:
    if not text.strip():
        raise _refusal("the export is empty")
    rows = _rows(text)
    if any("number" in row for row in rows):
        export = _of_gh(rows)
    elif any(row.get("state") or "createdAt" in row for row in rows):
        raise _refusal("the issues have no `number`")
    else:
        beads = _Beads(rows, now)
        export = Export(
            [beads.issue(row) for row in beads.rows.values() if _is_beads_work(row)], beads.left_out
        )
    if untitled := next((issue.source for issue in export.issues if not issue.title.strip()), None):
        raise _refusal(f"{untitled} has no title")
    return export
