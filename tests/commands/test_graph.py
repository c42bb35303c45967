import re
import shutil
import subprocess
from xml.etree import ElementTree

import orjson
import pytest

from tests.support import FIXTURES, ids, program

AWKWARD = 'say "hi" ]) } [x] <b> &amp; \\N `a` #1; -->|x| 中文\nend \\'


@pytest.fixture
def work(machine, tmp_path):
    (machine.root / "tasks").mkdir(parents=True)
    shutil.copy(FIXTURES / "ledger.jsonl", machine.root / "tasks")
    site = machine.repository(tmp_path / "site", "https://example.invalid/acme/site")
    for session, name, cwd in (("ses_a", "release work", None), ("ses_b", "site work", site)):
        machine.json(session, "whoami", "--name", name, cwd=cwd)
        machine.json(session, "claim", "install.sh", cwd=cwd)
    machine.json("ses_a", "task", "take")
    return machine


def test_the_json_matches_the_fixture_and_is_the_same_twice(work):
    first, second = work.run("graph", "--json"), work.run("graph", "--format", "json")
    assert (first.returncode, first.stdout) == (0, second.stdout)
    assert orjson.loads(first.stdout) == orjson.loads((FIXTURES / "graph.v1.json").read_bytes())


def test_a_refusal_is_json_with_format_json_too(work):
    refused = work.run("graph", "--format", "json", "--task", "t-none")
    assert orjson.loads(refused.stdout)["error"]["code"] == "E_NOT_FOUND"


def test_one_task_keeps_its_dependencies_its_paths_and_their_claimers(work):
    work.json("ses_a", "claim", "unrelated")
    first = work.json("ses_a", "task", "add", "First")["id"]
    work.json("ses_a", "task", "link", "t-5e6f7a8b", "--depends", first, "--touches", "other")
    assert ids(work.json(None, "graph", "--task", "t-9c0d1e2f")["nodes"]) == [
        *("task:t-1a2b3c4d", "task:t-5e6f7a8b", "task:t-9c0d1e2f"),
        *("session:ses_a", "session:ses_old", "path:install.sh", "path:launchd"),
    ]


@pytest.mark.parametrize("dependency", ["t-9c0d1e2f", "t-5e6f7a8b"])
def test_a_cycle_is_stored_with_a_warning_exits_3_and_unlink_cures_it(work, dependency):
    work.json("ses_a", "task", "link", "t-5e6f7a8b", "--depends", dependency)
    cure = work.notes[0].partition("To undo it: dia ")[2]
    drawn = work.run("graph", "--json")
    assert drawn.returncode == 3
    assert orjson.loads(drawn.stdout)["cycles"] == [sorted({"task:t-5e6f7a8b", f"task:{dependency}"})]
    assert "⚠ cycle" in work.text(None, "graph")
    work.json("ses_a", *cure.split())
    assert work.run("graph").returncode == 0


def test_a_finished_task_is_in_no_cycle(work):
    work.json("ses_a", "task", "link", "t-1a2b3c4d", "--depends", "t-9c0d1e2f")
    assert work.json(None, "graph")["cycles"] == []


def test_graphviz_draws_awkward_titles_as_they_are(machine):
    machine.json("api", "task", "add", AWKWARD, "--touches", AWKWARD)
    dot = machine.text(None, "graph", "--format", "dot")
    drawn = subprocess.run([program("dot"), "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    texts = {node.text for node in ElementTree.fromstring(drawn.stdout).findall(".//{*}text")}
    title = AWKWARD.replace("\n", " ")
    assert texts == {f"{title} [todo]", title, "touches"}


def test_mermaid_labels_hold_no_syntax(machine):
    machine.json("api", "task", "add", AWKWARD)
    _, node = machine.text(None, "graph", "--format", "mermaid").split("\n")
    label = re.fullmatch(r'  n0\["((?:[\w ,./-]|#\d+;)*)"\]', node)[1]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == AWKWARD.replace("\n", " ") + " [todo]"


def test_a_long_chain_needs_no_recursion(machine):
    events = (
        {
            "ts": "2027-01-01T00:00:00Z",
            "event": "add",
            "id": f"t-{n}",
            "title": "Link",
            "deps": [f"t-{n + 1}"],
        }
        for n in range(3000)
    )
    (machine.root / "tasks").mkdir(parents=True)
    (machine.root / "tasks/ledger.jsonl").write_bytes(b"\n".join(map(orjson.dumps, events)))
    assert len(machine.text(None, "graph").splitlines()) == 3000


def test_text_keeps_to_this_repository_and_to_the_latest_finished_tasks(machine, tmp_path):
    site = machine.repository(tmp_path / "site")
    machine.json("a", "task", "add", "Elsewhere", cwd=site)
    machine.json("a", "claim", "elsewhere.py", cwd=site)
    foreign = machine.json("a", "task", "add", "Holds us up", cwd=site)["id"]
    old = [machine.json("a", "task", "add", f"Old {number}.")["id"] for number in range(25)]
    for seconds, task in enumerate(old):
        machine.seconds_ahead = seconds
        machine.json("a", "task", "status", task, "dropped")
    machine.json("a", "task", "add", "Open", "--depends", f"{foreign},{old[0]}")
    text = machine.tool("a", "graph").text
    assert "Open [todo]" in text.splitlines()[0]
    assert "Holds us up" in text and "lsewhere" not in text
    assert [task in text for task in old] == [True, *[False] * 4, *[True] * 20]
    assert "4 earlier finished tasks left out" in machine.tool("a", "graph").notes[0]
    assert sum(node["kind"] == "task" for node in machine.json("a", "graph")["nodes"]) == 28
