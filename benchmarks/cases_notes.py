"""The commands for notes that agents have."""

from pathlib import Path

from benchmarks.cases import case
from benchmarks.sampling import sentence, word


def _new_note(scene, field="tags: []"):
    """So that the index is never current already. Returns its id."""
    folder, id = Path(scene.dia.project, "knowledge"), word()
    folder.mkdir(exist_ok=True)
    (folder / "note.md").write_text(f"---\nid: {id}\n{field}\n---\n{sentence()}\n")
    return id


@case("kb search", in_api=False)
def search(scene, run):
    assert "note.md" in run("kb", "search", _new_note(scene))


@case("kb query", in_api=False)
def query(scene, run):
    assert "note.md" in run("kb", "query", f"id={_new_note(scene)}")


@case("kb get", in_api=False)
def get(scene, run):
    assert "note.md" in run("kb", "get", _new_note(scene))


@case("kb path", in_api=False)
def path(scene, run):
    assert "note.md" in run("kb", "path", _new_note(scene))


@case("kb index", in_api=False)
def index(scene, run):
    _new_note(scene)
    assert "1 note" in run("kb", "index")


@case("kb lint", in_api=False)
def lint(scene, run):
    _new_note(scene)
    assert "No problems" in run("kb", "lint")


@case("kb review", in_api=False)
def review(scene, run):
    _new_note(scene, "review_by: 2020-01-01")
    assert "note.md" in run("kb", "review")
