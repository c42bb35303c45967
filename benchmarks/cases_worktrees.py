"""The worktree commands, in a small repository."""

from contextlib import contextmanager
from pathlib import Path

from benchmarks.cases import api, case
from benchmarks.sampling import sentence, word


@contextmanager
def _worktree(scene, *, is_committed=True):
    """One with a new file. Yields its name, which is also the file's."""
    name = word()
    folder = scene.me.create_worktree(name)["path"]
    Path(folder, name).write_text(sentence())
    if is_committed:
        scene.dia.git("add", name, cwd=folder)
        scene.dia.git("commit", "-m", name, cwd=folder)
    yield name
    if Path(folder).exists():
        scene.me.clean_worktree(name, force=True)


@case("wt create")
def create(scene, run):
    name = word()
    run("wt", "create", name, api=api("create_worktree", name))
    assert scene.me.clean_worktree(name)["branch"] == name


@case("wt list")
def listing(scene, run):
    with _worktree(scene) as name:
        assert name in run("wt", "list", api=api("worktrees"))


@case("wt status")
def status(scene, run):
    with _worktree(scene) as name:
        assert name in run("wt", "status", name, api=api("worktree", name))


@case("wt check")
def check(scene, run):
    with _worktree(scene, is_committed=False), _worktree(scene, is_committed=False):
        assert "conflicts" in run("wt", "check", "--all", api=api("check_conflicts", everything=True))


@case("wt diff")
def diff(scene, run):
    with _worktree(scene, is_committed=False) as name:
        assert name in run("wt", "diff", name, api=api("diff", name))


@case("wt gate")
def gate(scene, run):
    with _worktree(scene) as name:
        assert "ready" in run("wt", "gate", name, api=api("gate", name))


@case("wt land")
def land(scene, run):
    with _worktree(scene) as name:
        run("wt", "land", name, api=api("land", name))
        assert scene.me.worktree(name)["landed"]


@case("wt clean")
def clean(scene, run):
    with _worktree(scene) as name:
        run("wt", "clean", name, "--force", api=api("clean_worktree", name, force=True))
        assert name not in [each["name"] for each in scene.me.worktrees()]


@case("wt prune-merged")
def prune(scene, run):
    with _worktree(scene) as name:
        scene.me.land(name)
        assert name in run("wt", "prune-merged", api=api("prune_worktrees"))


@case("wt doctor", in_api=False)
def doctor(scene, run):
    assert "All is well" in run("wt", "doctor")
