import orjson
import pytest


def bead(key, *links, **fields):
    dependencies = [{"issue_id": key, "depends_on_id": other, "type": kind} for kind, other in links]
    return {"id": key, "title": key, "status": "open", "priority": 2, "dependencies": dependencies} | fields


BEADS = [
    bead("closed", status="closed", close_reason="Shipped"),
    bead("free", ("blocks", "closed"), ("related", "waits"), description="Do it", notes="Mind X", priority=1),
    bead("waits", ("blocks", "free"), acceptance_criteria="tests pass"),
    bead("child-of-waiting", ("parent-child", "waits")),
    bead("child-of-free", ("parent-child", "free"), ("blocks", "elsewhere"), labels=["ui"]),
    bead("after-children", ("waits-for", "free")),
    bead("started", status="in_progress", assignee="someone"),
    bead("later", status="deferred"),
    bead("next-century", defer_until="2101-01-01T00:00:00Z"),
    bead("deleted", status="tombstone"),
    bead("gate", issue_type="gate"),
    bead("gated", ("blocks", "gate")),
    {"_type": "memory", "key": "k", "value": "v"},
]


def issue(number, **fields):
    url = f"https://github.com/example/app/issues/{number}"
    return {"number": number, "title": f"#{number}", "state": "OPEN", "body": "", "url": url} | fields


GH = [
    issue(9, body="## Blocked by\r\n\r\n- #1 the first\r\n- #3\r\n\r\n## Notes"),
    issue(8, blockedBy={"nodes": [issue(99)], "totalCount": 1}),
    issue(7, body="Text that mentions #3.\r\n**Blocked by:** #1, #2"),
    issue(6, body="Depends on #3"),
    issue(5, labels=[{"name": "priority: high"}, {"name": "bug"}], blocking={"nodes": [issue(4)]}),
    issue(4),
    issue(3, labels=[{"name": "P0"}], blockedBy={"nodes": [issue(2, state="CLOSED")]}),
    issue(2, state="CLOSED", stateReason="NOT_PLANNED"),
    issue(1, state="CLOSED", stateReason="COMPLETED"),
]


def imported(machine, data):
    (machine.project / "export").write_bytes(data)
    return machine.outcome("api", "task", "import", "export")


def lines(rows):
    return b"\n".join(map(orjson.dumps, rows))


def ready(machine):
    return [task["title"] for task in machine.json("web", "task", "list", "--ready")]


def test_beads_imports_with_its_ready_set(peers):
    result = imported(peers, lines(BEADS))
    assert ready(peers) == ["free", "child-of-free"]
    tasks = {task["title"]: task for task in peers.json(None, "task", "list", "--all")}
    assert (tasks["free"]["body"], tasks["free"]["priority"]) == ("Do it\n\n## Notes\n\nMind X", 1)
    assert (tasks["waits"]["judge"], tasks["started"]["status"]) == ("tests pass", "doing")
    assert (result["added"], result["ready"]) == (10, 2)
    assert result["left_out"] == {
        "records that are not work": 3,
        "parent-child links": 2,
        "links to issues that are not in the file": 2,
        **dict.fromkeys(("close_reason", "related links", "labels", "assignee", "defer_until"), 1),
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_gh_imports_with_its_ready_set(peers, encoding):
    imported(peers, orjson.dumps(GH, option=orjson.OPT_INDENT_2).decode().encode(encoding))
    assert ready(peers) == ["#3", "#5", "#7"]
    assert "labels (1)" in peers.text("api", "task", "import", "export")


@pytest.mark.parametrize("data", [lines(BEADS), orjson.dumps(GH)], ids=["beads", "gh"])
def test_twice_is_once(peers, data):
    first = imported(peers, data)
    taken = peers.json("web", "task", "take")["id"]
    again = imported(peers, data)
    assert (again["added"], again["existing"], again["ids"]) == (0, first["added"], first["ids"])
    assert peers.json("web", "task", "show", taken)["status"] == "doing"


def test_a_later_export_adds_only_what_is_new_and_wakes_a_sleeper(peers):
    imported(peers, orjson.dumps([issue(1, state="CLOSED")]))
    peers.outcome("web", "task", "take")
    later = [issue(2, url=None, body="Blocked by #1"), issue(1, url=None, state="CLOSED")]
    result = imported(peers, orjson.dumps(later))
    assert (result["added"], result["links"], result["woken"]) == (1, 1, ["web"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lines(BEADS[:2]) + b"\n<<<<<<< HEAD", "line 3 is not JSON"),
        (b"", "is empty"),
        (b"[1, 2]", "not a list of issues"),
        (b'[{"title": "A", "state": "OPEN"}]', "no `number`"),
        (b'[{"number": 1}]', "has no title"),
        (lines([bead("a", priority=9)]), "priority from 0 to 4"),
        (lines([bead("a", description=7)]), "`description` is not str"),
    ],
)
def test_a_bad_export_is_refused_whole_with_its_cause(peers, data, cause):
    assert imported(peers, data) == "E_IMPORT"
    assert cause in str(peers.refusal("api", "task", "import", "export"))
    assert peers.json(None, "task", "list", "--all") == []


def test_a_blocker_in_another_repository_is_not_taken_for_ours_of_that_number(peers):
    foreign = issue(1, title="Theirs", url="https://github.com/example/library/issues/1")
    imported(
        peers, orjson.dumps([issue(2, url=None, blockedBy=[foreign]), issue(1, url=None, state="CLOSED")])
    )
    assert [(task["status"], task["deps"]) for task in peers.json(None, "task", "list")] == [("blocked", [])]


def test_the_tool_reads_no_file(peers):
    (peers.project / "export").write_bytes(lines(BEADS))
    assert peers.tool("api", "task", "import", "export").error
