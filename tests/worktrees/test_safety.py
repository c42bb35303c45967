"""Foresight and the tool run outside the sandbox, so they run and change nothing of a repository's."""

import shutil
import subprocess
import zlib

import pytest

from dia.worktrees import repository
from tests.support import contents
from tests.worktrees.team import PROOF, change

HOOKS = (
    "post-index-change",
    "reference-transaction",
    "pre-commit",
    "post-checkout",
    "pre-auto-gc",
    "post-merge",
)
PROGRAMS = (
    *("core.fsmonitor", "filter.own.clean", "filter.own.smudge", "merge.own.driver", "diff.own.textconv"),
    *("diff.own.command", "diff.external", "core.pager", "gpg.program", "core.alternateRefsCommand"),
)


def configure_programs(team, folder, program):
    for key in PROGRAMS:
        team.git(folder, "config", key, program)
    for key in ("commit.gpgSign", "log.showSignature", "merge.renormalize"):
        team.git(folder, "config", key, "true")
    for hook in HOOKS:
        shutil.copy(program, folder / team.git(folder, "rev-parse", "--git-path", "hooks") / hook)


def use_the_tool(team, machine, folder, task):
    team.step("api", folder)
    for line in (
        "wt list",
        "wt status",
        "wt check",
        "wt check --all",
        "wt diff web",
        "wt diff api a.txt",
        "status",
    ):
        assert machine.tool("api", *line.split(), cwd=folder).error is None, line
    assert machine.tool("api", "task", "done", task, *PROOF, cwd=folder).value["branch"] == "api"


def test_no_configured_program_runs_and_the_repository_is_unchanged(team, machine, tmp_path):
    program, ran = tmp_path / "program", tmp_path / "ran"
    program.write_text(f'#!/bin/sh\necho "$0 $*" >> {ran}\ncat\n')
    program.chmod(0o755)
    (team.main / ".gitattributes").write_text(
        "b.txt filter=own diff=own\nc.txt merge=own\nd.txt filter=own\n"
    )
    for name in ("c.txt", "d.txt"):
        shutil.copy(team.main / "a.txt", team.main / name)
    team.commit(team.main)
    api, web, task = team.worktree("api"), team.worktree("web"), team.task("Work")
    nested = [machine.repository(api / name) for name in ("submodule", "untracked")]
    for folder in nested:
        (folder / ".gitattributes").write_text("* filter=own\n")
        (folder / "file").write_text("old")
        team.commit(folder)
    team.git(api, "add", "submodule")
    team.git(api, "commit", "-m", "Add a submodule")
    team.commit(nested[0], "Move it on")
    for folder in (api, web):
        for name, number in (("a.txt", 5), ("b.txt", 5), ("c.txt", 5 if folder == api else 20)):
            change(folder, number, folder.name, name)
    for folder in nested:
        (folder / "file").write_text("new")
    for folder in (team.main, *nested):
        configure_programs(team, folder, program)
    team.git(team.main, "config", "--global", "filter.own.clean", program)
    before = [contents(folder / ".git") for folder in (team.main, *nested)]

    use_the_tool(team, machine, api, task)

    assert not ran.exists(), ran.read_text()
    assert [contents(folder / ".git") for folder in (team.main, *nested)] == before
    checked = team.check()
    assert [[each["path"] for each in checked[key]] for key in ("conflicts", "unchecked")] == [
        ["a.txt"],
        ["b.txt", "c.txt"],
    ]
    assert "b.txt is changed on both sides, web and api, and not checked" in team.told("web")[0]
    # git itself does run them.
    team.git(nested[0], "status")
    assert ran.exists()


def test_a_filtered_file_that_nobody_touched_has_not_changed(team, machine):
    for key, command in (("clean", "tr A-Z a-z"), ("smudge", "tr a-z A-Z")):
        team.git(team.main, "config", f"filter.case.{key}", command)
    (team.main / ".gitattributes").write_text("b.txt filter=case\n")
    team.commit(team.main)
    team.worktree("api")
    assert (team.worktree("web") / "b.txt").read_text().startswith("ROW")
    assert [each["changes"] for each in machine.json(None, "wt", "list")] == [0, 0, 0]


def test_the_text_of_a_new_file_reaches_neither_the_tool_nor_the_cache(team, machine):
    for name in ("api", "web"):
        (team.worktree(name) / ".env").write_text(f"SECRET={name}\n")
    shown = machine.tool("web", "wt", "diff", "api")
    assert (shown.text, shown.value["patch"], len(team.conflicts())) == (".env: added line 1", None, 1)
    stored = contents(machine.home) | contents(machine.root)
    objects = [
        zlib.decompress(data) for path, data in stored.items() if "/objects/" in path and "/info/" not in path
    ]
    assert objects and not [data for data in (*objects, *stored.values()) if b"SECRET" in data]
    assert "+SECRET=api" in machine.text(None, "wt", "diff", "api")


@pytest.mark.parametrize(
    "line", ["create x", "gate", "land", "clean x", "prune-merged", "adopt --guard", "doctor"]
)
def test_the_tool_has_nothing_that_runs_the_repositorys_code(team, machine, line):
    assert machine.tool("api", "wt", *line.split()).error


def in_mid_rebase(team, folder):
    change(team.main, 5, "main")
    team.commit(team.main)
    with pytest.raises(subprocess.CalledProcessError):
        team.git(folder, "rebase", "main")


def cut_off(team, folder):
    (team.main / ".git/shallow").write_text(team.git(folder, "rev-parse", "HEAD") + "\n")


@pytest.mark.parametrize(
    ("upset", "line"),
    [
        (in_mid_rebase, "odd is in the middle of a rebase, so it was not checked"),
        (lambda team, folder: shutil.rmtree(folder), "odd has lost its folder"),
        (lambda team, folder: team.git(folder, "checkout", "--detach"), "odd is detached at"),
        (cut_off, "they share no commit, in this shallow clone"),
        (lambda team, folder: team.git(folder, "checkout", "--orphan", "new"), "new has no commit yet"),
        (
            lambda team, folder: (team.main / ".git/worktrees" / folder.name / "index").write_text("x"),
            "odd cannot be read",
        ),
    ],
    ids=["rebase", "deleted", "detached", "shallow", "no commit", "damaged index"],
)
def test_an_odd_worktree_gets_a_line_and_the_others_are_checked(team, machine, upset, line):
    upset(team, odd := team.branch("odd", 5))
    for name in ("api", "web"):
        change(team.worktree(name), 20, name)
    team.step("odd", odd)
    checked = machine.tool("api", "wt", "check", "--all")
    assert (line in checked.text, "api and web conflict in a.txt" in checked.text) == (True, True), (
        checked.text
    )
    assert machine.tool("api", "wt", "list").error is machine.tool("api", "wt", "status", "odd").error is None


def test_a_repository_with_no_commit_and_a_plain_folder(team, machine, tmp_path):
    assert "not in a git repository" in str(machine.refusal(None, "wt", "list", cwd=machine.home))
    team.git(tmp_path, "init", "-b", "main", "empty")
    assert "main has no commit yet" in machine.text(None, "wt", "check", cwd=tmp_path / "empty")
    assert "no commit yet" in str(machine.refusal(None, "wt", "create", "x", cwd=tmp_path / "empty"))


@pytest.mark.parametrize(
    ("version", "line"), [("2.34.1", "git version 2.34.1 is too old"), (None, "git is not on the PATH")]
)
def test_an_old_or_missing_git_is_named(team, machine, tmp_path, monkeypatch, version, line):
    api = team.worktree("api")
    (tmp_path / "bin").mkdir()
    if version:
        (tmp_path / "bin/git").write_text(f"#!/bin/sh\necho git version {version}\n")
        (tmp_path / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    repository.check_git.cache_clear()
    assert line in machine.tool("api", "wt", "check", cwd=api).text
    for _ in range(2):
        team.step("api", api)
    (told,) = team.told("api")
    assert line in told


@pytest.mark.parametrize(
    "setting", [("update-index", "--split-index"), ("sparse-checkout", "set", "--sparse-index", "none")]
)
def test_other_forms_of_index_are_read(team, setting):
    (team.main / "deep").mkdir()
    (team.main / "deep/file").write_text("text")
    team.commit(team.main)
    for name in ("api", "web"):
        team.git(folder := team.worktree(name), *setting)
        change(folder, 5, name)
    assert team.conflicts() == [("api", "web", "a.txt", [[5, 5]])]


def test_worktrees_of_a_bare_sha256_repository(team, machine, tmp_path):
    team.git(tmp_path, "init", "-b", "main", "--object-format=sha256", "source")
    shutil.copy(team.main / "a.txt", tmp_path / "source")
    team.commit(tmp_path / "source")
    team.git(tmp_path, "clone", "--bare", "source", "app.git")
    for name in ("api", "web"):
        machine.json(None, "wt", "create", name, cwd=tmp_path / "app.git")
        change(tmp_path / f"app-worktree--{name}", 5, name)
    assert len(machine.json(None, "wt", "check", cwd=tmp_path / "app-worktree--api")["conflicts"]) == 1
    team.commit(tmp_path / "app-worktree--api")
    assert machine.json(None, "wt", "land", "api", cwd=tmp_path / "app.git")["onto"] == "main"
