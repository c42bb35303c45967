"""`dia kb`."""

import os
import shutil
import sys
import time

import pytest

from dia.notes import index, shelf
from tests.install.scratch import write


class Notes:
    def __init__(self, machine):
        self.machine, self.root = machine, machine.repository(machine.project) / "knowledge"

    def add(self, name, content):
        return write(self.root / name, content)

    def json(self, *words):
        return self.machine.json(None, "kb", *words)

    def ids(self, *words):
        return [note["id"] for note in self.json(*words)]

    def state(self):
        return index.state(
            self.machine.store, shelf.of_repository(str(self.machine.project), may_follow=True)
        )


@pytest.fixture
def notes(machine):
    return Notes(machine)


@pytest.fixture(params=["looked at", "watched"] if sys.platform == "linux" else ["looked at"])
def running(notes, request, monkeypatch):
    """Notes that this process has searched before."""
    if request.param == "watched":
        monkeypatch.setattr(index, "FEW_NOTES", 0)
    for name in "abc":
        notes.add(f"deep/{name}.md", f"About {name}{name}{name}.")
    # A note that was written this instant is read again at the next search.
    time.sleep(0.02)
    for _ in range(2):
        assert notes.ids("search", "aaa") == ["deep/a"]
    notes.is_watched = request.param == "watched"
    return notes


def test_a_title_comes_before_any_body(notes):
    notes.add("often.md", "# Other\n" + "deploy " * 50)
    notes.add(
        "titled.md", "---\nid: ship\ntitle: Deploying a service to the many machines of ours\n---\nLong."
    )
    notes.add("none.md", "# Nothing")
    first, second = notes.json("search", "deploy")
    assert first.keys() == {"id", "path", "title", "excerpt"}
    assert (first["id"], first["path"]) == ("ship", str(notes.root / "titled.md"))
    assert (second["id"], second["title"], "deploy" in second["excerpt"]) == ("often", "Other", True)


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("rotating keys", ["keys"]),
        ("keys zebra", []),
        ("rotate signing keys quarterly", ["keys"]),
        ("How do I rotate our secret keys?", ["keys"]),
        ('"keys rotate"', []),
        ("数据库", ["db"]),
        ("迁移", ["db"]),
        ("数据仓", []),
        ("如何回滚数据库？", ["db"]),
        ("src/auth.py", ["keys"]),
        ('NOT (a" OR * title:', []),
        ("the", ["keys"]),
        ("???", []),
    ],
)
def test_what_a_search_finds(notes, typed, found):
    notes.add("keys.md", "# Signing\nRotate the keys in `src/auth.py`.")
    notes.add("db.md", "# 数据库迁移\n先备份，再执行。")
    assert notes.ids("search", typed) == found


def test_each_change_shows_in_the_next_search(running):
    def paths(word):
        return [os.path.relpath(hit["path"], running.root) for hit in running.json("search", word)]

    running.add("deep/a.md", "About zzz.")
    assert (paths("aaa"), paths("zzz")) == ([], ["deep/a.md"])
    (running.root / "deep/a.md").rename(running.root / "moved.md")
    assert paths("zzz") == ["moved.md"]
    (running.root / "moved.md").rename(running.root.parent / "gone.md")
    assert paths("zzz") == []
    (running.root / "deep").rename(running.root / "deeper")
    assert paths("bbb") == ["deeper/b.md"]
    (running.root / "deeper/b.md").unlink()
    assert paths("bbb") == []
    running.add("new/folder/d.md", "ddd")
    assert paths("ddd") == ["new/folder/d.md"]
    shutil.rmtree(running.root)
    running.add("e.md", "ccc")
    assert paths("ccc") == ["e.md"]
    shutil.rmtree(running.machine.home / ".cache")
    assert paths("ccc") == ["e.md"]


def test_a_change_to_one_note_costs_one_notes_work(running, monkeypatch):
    read, real = [], shelf.Shelf.read
    monkeypatch.setattr(shelf.Shelf, "read", lambda self, note: read.append(note) or real(self, note))
    if running.is_watched:
        monkeypatch.setattr(shelf.Shelf, "walk", lambda *_: pytest.fail("every note was looked at"))
    assert running.ids("search", "bbb") == ["deep/b"]
    running.add("deep/b.md", "About zzz.")
    assert running.ids("search", "zzz") == ["deep/b"]
    assert read == ["deep/b.md"]


def test_a_change_that_was_only_indexed_in_memory_is_not_lost(running, monkeypatch):
    running.add("deep/a.md", "About zzz.")
    with monkeypatch.context() as patch:
        patch.setattr(index.Database, "on_disk", lambda *_: os.stat("/out/of/reach"))
        assert running.ids("search", "zzz") == ["deep/a"]
    assert running.ids("search", "zzz") == ["deep/a"]


def test_the_index_is_missing_fresh_or_stale_and_mends_itself(notes):
    notes.add("a.md", "one")
    time.sleep(0.02)
    assert notes.state() == "missing"
    assert (notes.json("index")["changed"], notes.json("index")["changed"], notes.state()) == (1, 0, "fresh")
    notes.add("a.md", "two")
    assert notes.state() == "stale"
    assert "knowledge/: the index is stale" in notes.machine.run("doctor").stdout
    next(notes.machine.home.glob(".cache/dia/notes/*")).write_bytes(b"damaged" * 1000)
    assert notes.ids("search", "two") == ["a"]


def test_with_root_the_index_has_to_be_asked_for(notes):
    write(notes.root.parent / "my docs/a.md", "one")
    refusal = notes.machine.refusal(None, "kb", "search", "one", "--root", "my docs")
    assert f"dia kb index --root '{notes.root.parent}/my docs'" in refusal.hint
    notes.json("index", "--root", "my docs")
    write(notes.root.parent / "my docs/a.md", "two")
    assert notes.ids("search", "two", "--root", "my docs") == ["a"]


FRONT = "---\nid: Note-7\ntitle: Title\ntags: [API, '#db']\nversion: 1.10\nowner: {team: Core}\n---\nneedle\n"


@pytest.mark.parametrize("content", [FRONT, f"\ufeff{FRONT}", FRONT.replace("\n", "\r\n"), f"\n{FRONT}"])
def test_notes_are_found_by_their_fields_however_they_were_saved(notes, content):
    notes.add("a folder/My Note.MD", content)
    notes.add("other.md", "---\ntags: api, web\n---\n")
    assert notes.ids("query", "tags=api") == ["Note-7", "other"]
    assert notes.ids("query", "tags=db", "version=1.10", "owner.team=core") == ["Note-7"]
    assert notes.ids("query", "version=1.1") == []
    for name in ("Note-7", "note-7", "a folder/My Note.MD", "my note"):
        got = notes.json("get", name)
        assert (got["title"], got["body"], got["fields"]["version"]) == ("Title", "needle\n", "1.10")
    assert notes.json("path", "Note-7")["path"] == str(notes.root / "a folder/My Note.MD")
    assert notes.json("path")["path"] == str(notes.root)
    assert notes.json("lint") == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("---\ntitle: a: b\n---\nneedle", "line 2"),
        ("---\ntitle: open\nneedle", "no closing"),
        ("---\n- a list\n---\nneedle", "no list of fields"),
        ("---\na: &a [x]\nb: [*a, *a]\n---\nneedle", "aliases"),
        ("---\na: " + "[" * 900 + "\n---\nneedle", "front matter"),
        ("---\nid: [1]\n---\nneedle", '"id" must be text'),
        ("---\nreview_by: 01/02/2020\n---\nneedle", "must be a date"),
        ("caf\xe9 needle".encode("latin-1"), "not UTF-8"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_flawed_note_is_indexed_and_named(notes, content, cause):
    notes.add("bad.md", content)
    assert notes.ids("search", "needle") == ["bad"]
    (problem,) = notes.json("index")["problems"]
    assert cause in problem["problem"]
    assert notes.json("lint") == [problem]


def test_what_cannot_be_read_is_named_and_holds_nothing_up(notes):
    os.truncate(notes.add("huge.md", ""), 1 << 36)
    os.mkfifo(notes.root / "pipe.md")
    notes.add("tildes.md", "~" * (1 << 20))
    notes.add(".obsidian/hidden.md", "needle")
    assert [each["kind"] for each in notes.json("index")["problems"]] == ["unreadable"] * 2
    assert notes.ids("search", "needle") == []


def test_lint_finds_broken_links_and_repeated_ids(notes):
    write(notes.root.parent / "src/a.py", "")
    notes.add("sub/My Page.md", "---\nid: one\naliases: [Nick]\n---\n")
    notes.add("twin.md", "---\nid: one\n---\n")
    fine = (
        "[a](sub/My%20Page.md#top) [b](<sub/My Page.md>) [c](sub/My Page.md) [d](../src/a.py 'Title')",
        "[e](#top) [[Nick]]",
        "[f](https://example.invalid/x) [g](mailto:a@b) [h](/src/a.py) [i](twin) [[My Page|x]] [[one]]",
        "`[j](gone.md)` <!-- [k](gone.md) -->\n```\n[l](gone.md)\n```\n[^1]: a footnote",
    )
    broken = "![m](gone.png) [[Gone#top]]\n[n]: gone.md\n[o](gone too.md)"
    notes.add("links.md", "\n".join(["---\na: b\n---", *fine, broken]))
    found = [(each["line"], each["problem"]) for each in notes.json("lint")]
    assert found == [
        (12, "broken link to gone.png"),
        (12, "broken link to Gone#top"),
        (13, "broken link to gone.md"),
        (14, "broken link to gone too.md"),
        (1, "the id one is also that of sub/My Page.md"),
    ]
    assert notes.machine.execute(None, "kb", "lint").exit_code == 1
    assert notes.machine.outcome(None, "kb", "get", "one") == "E_AMBIGUOUS"


def test_in_an_obsidian_vault_a_files_name_is_a_link(notes):
    notes.add("pictures/a b.png", "")
    notes.add("note.md", "![a](a%20b.png)")
    assert len(notes.json("lint")) == 1
    (notes.root / ".obsidian").mkdir()
    assert notes.json("lint") == []


def test_review_lists_what_is_past_its_date(notes):
    today = time.strftime("%Y-%m-%d")
    for name, day in {"a": "2021/3/4", "b": "2020-01-02T10:00:00Z", "c": today, "d": "9999-01-01"}.items():
        notes.add(f"{name}.md", f"---\nreview_by: {day}\n---\n")
    assert [(each["id"], each["review_by"]) for each in notes.json("review")] == [
        ("b", "2020-01-02"),
        ("a", "2021-03-04"),
    ]


TOOL_LINES = (["search", "needle"], ["query", "tags=x"], ["get", "a"])


def test_the_tool_gives_only_id_title_and_path_of_a_repositorys_notes(notes):
    notes.add("a.md", "---\ntags: x\npassword: hunter2\n---\n# Title\nneedle hunter2")
    for words in TOOL_LINES:
        for flags in ([], ["--json"]):
            response = notes.machine.tool("me", "kb", *words, *flags)
            assert "Title" in response.text
            assert "hunter2" not in f"{response.text} {response.value}"
        assert notes.machine.tool("me", "kb", *words, "--root", str(notes.root)).error.code == "E_USAGE"
    assert all(notes.machine.tool("me", "kb", verb).error for verb in ("index", "lint", "review", "path"))


@pytest.mark.parametrize("link", ["knowledge", "knowledge/sub", "knowledge/a.md"])
def test_the_tool_follows_no_link(notes, tmp_path, link):
    secret = write(tmp_path / "private/a.md", "---\ntags: x\n---\n# hunter2\nneedle")
    place = notes.root.parent / link
    place.parent.mkdir(exist_ok=True)
    place.symlink_to(secret if link.endswith(".md") else secret.parent)
    notes.json("index")
    for words in TOOL_LINES:
        response = notes.machine.tool("me", "kb", *words)
        assert "hunter2" not in f"{response.text} {response.value}"


def test_a_personas_notes_come_first_and_the_tool_may_read_them(notes):
    machine = notes.machine
    notes.add("own.md", "needle")

    def add_persona(id):
        machine.run("persona", "create", id, check=True)
        write(machine.project / id / f"notes/{id}.md", "needle of a persona")
        manifest = machine.project / id / "dia.json"
        manifest.write_text(manifest.read_text().replace('"kits"', '"knowledge": "notes", "kits"'))
        machine.run("persona", "add", id, check=True)

    add_persona("first")
    assert notes.ids("search", "needle") == ["first"]
    assert "> needle of a persona" in machine.tool("me", "kb", "get", "first").text
    assert "add --repo" in machine.tool("me", "kb", "search", "needle").notes[0]
    assert notes.ids("search", "needle", "--repo") == ["own"]
    add_persona("second")
    assert notes.ids("search", "needle") == ["own"]
    assert notes.ids("search", "needle", "--persona", "second") == ["second"]
    machine.run("persona", "remove", "second", check=True)
    assert machine.outcome(None, "kb", "search", "needle", "--persona", "second") == "E_NOT_FOUND"
