"""One repository has one identity, whatever its remotes, and no other repository shares it."""

import os
import shutil
from itertools import combinations

import orjson
import pytest

from dia.core.base import git
from dia.core.sessions import families, repo
from dia.core.sessions.checkouts import remote_scope

HTTPS = "https://example.invalid/acme/app.git"
ALIAS = "git@work:acme/app.git"


class Checkouts:
    def __init__(self, machine, folder):
        self.machine, self.folder, self.commits = machine, folder, 0

    def git(self, folder, *words):
        self.machine.git(*words, cwd=folder)
        return folder

    def commit(self, folder):
        self.commits += 1
        return self.git(folder, "commit", "--allow-empty", "-m", f"Commit {self.commits}")

    def new(self, name, origin=None, *, empty=False):
        folder = self.folder / name
        self.machine.git("init", "-b", "main", folder)
        if origin:
            self.git(folder, "remote", "add", "origin", origin)
        return folder if empty else self.commit(self.commit(folder))

    def clone(self, source, name, origin=None, *flags):
        self.machine.git("clone", *flags, source, self.folder / name)
        return self.point(self.folder / name, origin) if origin else self.folder / name

    def point(self, folder, url):
        return self.git(folder, "remote", "set-url", "origin", url)

    def find(self, folder):
        return repo.find(self.machine.store, str(folder))

    def meet(self, first, second):
        """Every way of asking has to agree."""
        scope = self.find(first).scope
        later, earlier = self.find(second), self.find(first)
        known = families.load(self.machine.store)
        (answer,) = {later.owns(scope), earlier.owns(later.scope), known.meet(earlier.scope, later.scope)}
        return answer


@pytest.fixture
def disk(machine, tmp_path):
    return Checkouts(machine, tmp_path)


@pytest.mark.parametrize(
    "url",
    [
        "git@example.invalid:acme/app.git",
        "example.invalid:/acme/app",
        "ssh://git@example.invalid:2222/acme/app.git",
        "git+ssh://git@example.invalid/acme/app.git/",
        "https://Example.invalid/Acme/App",
        "https://user:to/k@n@example.invalid:8443/acme/app.git",
        "https://example.invalid/acme/app.git?token=secret",
    ],
)
def test_every_spelling_of_a_remote_is_one_scope(url):
    assert remote_scope(url) == "example.invalid/acme/app"


def test_all_clones_of_a_repository_meet_and_no_others(disk, tmp_path):
    def clones(name):
        path = f"{name}/app"
        first = disk.new(f"{name}/first", f"https://example.invalid/{path}.git")
        short = disk.clone(first, f"{name}/short", f"ex:{path}")
        disk.git(short, "config", "url.https://example.invalid/.insteadOf", "ex:")
        bare = disk.clone(first, f"{name}/bare.git", None, "--bare")
        disk.git(first, "worktree", "add", tmp_path / name / "tree")
        return [
            disk.clone(disk.clone(first, f"{name}/local"), f"{name}/of local"),
            disk.clone(first, f"{name}/alias", f"git@work:{path}.git"),
            disk.clone(first, f"{name}/address", f"ssh://git@192.0.2.1/srv/git/{path}.git"),
            disk.clone(f"file://{first}", f"{name}/shallow", f"git@example.invalid-me:{path}", "--depth=1"),
            disk.clone(first, f"{name}/relative", "../first/.git"),
            disk.clone(bare, f"{name}/of-bare", str(bare).removesuffix(".git")),
            disk.clone(tmp_path / name / "tree", f"{name}/of-tree"),
            *(first, short, tmp_path / name / "tree"),
        ]

    ours, theirs = clones("acme"), clones("other")
    for folder in ours + theirs:
        disk.find(folder)
    for a, b in combinations(ours + theirs, 2):
        assert disk.meet(a, b) == ((a in ours) == (b in ours)), (a, b)
    known = families.load(disk.machine.store)
    assert len({known.shown(disk.find(folder).scope) for folder in ours + theirs}) == 2


def test_insteadof_in_the_users_own_config_counts(disk, tmp_path, monkeypatch):
    (tmp_path / "gitconfig").write_text('[url "https://example.invalid/acme/"]\ninsteadOf = acme:\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    assert disk.find(disk.new("one", "acme:app")).scope == "example.invalid/acme/app"


@pytest.mark.parametrize(
    "change",
    [
        ("remote", "set-url", "origin", "git@elsewhere.invalid:moved/renamed.git"),
        ("remote", "set-url", "origin", ALIAS),
        ("remote", "remove", "origin"),
        ("remote", "rename", "origin", "upstream"),
        ("remote", "add", "backup", "git@backup.invalid:copy.git"),
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("spelling", [HTTPS, ALIAS])
def test_tasks_claims_and_clones_outlast_a_change_of_remotes(machine, disk, change, spelling):
    folder = disk.new("app")

    def work():
        lists = (machine.json("api", *words, cwd=folder) for words in (["claims"], ["task", "list"]))
        return [[record["id"] for record in each] for each in lists]

    def add_work(name):
        machine.json("api", "claim", name, cwd=folder)
        machine.json("api", "task", "add", name, cwd=folder)
        return work()

    before = add_work("first")
    disk.git(folder, "remote", "add", "origin", HTTPS)
    assert work() == before
    before = add_work("second")
    clone = disk.clone(folder, "clone", spelling)
    disk.git(folder, *change)
    assert work() == before
    assert len(machine.json("web", "claim", "first", "second", cwd=clone)["overlaps"]) == 2
    assert disk.meet(folder, clone)


def test_a_plain_folder_takes_only_its_own_task(machine, disk):
    machine.json("api", "task", "add", "Of a repository", cwd=disk.new("app"))
    assert machine.outcome("web", "task", "take") == "E_NOT_FOUND"
    own = machine.json("api", "task", "add", "Of the folder")
    assert machine.outcome("web", "task", "take", cwd=machine.home) == "E_NOT_FOUND"
    assert machine.json("web", "task", "take")["id"] == own["id"]


def test_sessions_in_two_clones_are_in_one_repository(machine, disk):
    first = disk.new("first", HTTPS)
    machine.json("api", "whoami", cwd=first)
    machine.json("web", "whoami", cwd=disk.clone(first, "second", ALIAS))
    machine.json("docs", "whoami", cwd=disk.new("other"))
    assert sorted(each["session_id"] for each in machine.json("api", "who", "--repo", cwd=first)) == [
        "api",
        "web",
    ]


def test_a_remote_that_was_added_unseen_is_found_from_the_new_clone(disk):
    first = disk.new("first")
    scope = disk.find(first).scope
    disk.git(first, "remote", "add", "origin", HTTPS)
    assert disk.find(disk.clone(first, "second", HTTPS)).owns(scope)


@pytest.mark.parametrize("seen_at_the_template", [False, True])
def test_projects_from_one_template_do_not_meet(disk, seen_at_the_template):
    template = disk.new("template")
    projects = [disk.clone(template, name, "https://example.invalid/starters/site") for name in "ab"]
    for folder in projects:
        if seen_at_the_template:
            disk.find(folder)
        disk.git(folder, "remote", "add", "starter", "https://example.invalid/starters/site")
        disk.find(disk.point(folder, f"https://example.invalid/client-{folder.name}/site"))
    assert not disk.meet(*projects)


def test_a_fork_meets_its_upstream_but_a_vendored_remote_does_not(disk):
    upstream = disk.new("upstream", HTTPS)
    fork, user = (
        disk.clone(upstream, "fork", "git@example.invalid:me/mine"),
        disk.new("user", "git@h.invalid:u"),
    )
    for folder in (fork, user):
        disk.git(folder, "remote", "add", "upstream", HTTPS)
    assert (disk.meet(upstream, fork), disk.meet(upstream, user)) == (True, False)


@pytest.mark.parametrize("empty", [False, True])
def test_one_path_on_two_hosts_is_two_repositories(disk, empty):
    first = disk.new("one", "git@one.invalid:acme/app", empty=empty)
    assert not disk.meet(first, disk.new("two", "git@two.invalid:acme/app", empty=empty))


def test_an_alias_is_taken_on_trust_only_until_there_is_history(disk):
    first, second = disk.new("one", HTTPS, empty=True), disk.new("two", ALIAS, empty=True)
    assert disk.meet(first, second)
    assert not disk.meet(disk.commit(first), disk.commit(second))


def test_a_mistyped_remote_leaves_no_trace_once_it_is_put_right(disk):
    ours, theirs = disk.new("ours", HTTPS), disk.new("theirs", "https://example.invalid/acme/web")
    disk.find(ours)
    disk.find(disk.point(ours, "https://example.invalid/acme/web"))
    assert not disk.meet(disk.point(ours, HTTPS), theirs)


def test_a_repository_keeps_its_scope_when_it_is_moved_or_restored(disk, tmp_path):
    scope = disk.find(disk.new("app")).scope
    moved = (tmp_path / "app").rename(tmp_path / "moved")
    assert disk.find(moved).scope == scope
    shutil.copytree(moved, tmp_path / "app")
    assert disk.find(tmp_path / "app").scope == scope


@pytest.mark.parametrize("origin", [None, HTTPS])
def test_another_repository_in_the_same_folder_is_another(disk, origin):
    folder = disk.new("app")
    before = {disk.find(folder).scope}
    if origin:
        before.add(disk.find(disk.git(folder, "remote", "add", "origin", origin)).scope)
    shutil.rmtree(folder)
    assert disk.find(disk.new("app")).names.isdisjoint(before)


def test_a_folder_keeps_its_scope_when_it_becomes_a_repository(disk, tmp_path):
    (tmp_path / "app").mkdir()
    scope = disk.find(tmp_path / "app").scope
    assert disk.find(disk.new("app", HTTPS)).owns(scope)


def test_scopes_from_before_the_records_still_meet(machine, disk):
    """Such a store has only each session's folder, and in its cache each checkout's last scope."""
    first = disk.new("first", HTTPS)
    aliased = disk.clone(first, "aliased", ALIAS)
    machine.json("api", "claim", "a.py", cwd=aliased)
    for folder in ("repos", "cache"):
        shutil.rmtree(machine.root / "collab" / folder)
    (machine.root / "collab/cache").mkdir()
    common = str(first / ".git")
    name = f"repo-{os.stat(common).st_ino}-{repo.git_folders.checksum(common)}.json"
    (machine.root / "collab/cache" / name).write_bytes(
        orjson.dumps({"changed": 1, "scope": "old.invalid/app"})
    )
    assert disk.find(first).names >= {"work/acme/app", "old.invalid/app"}


def test_git_runs_only_after_a_change_and_the_cache_can_go(machine, disk, monkeypatch):
    first = disk.new("first", HTTPS)
    second = disk.clone(first, "second", ALIAS)
    assert disk.meet(first, second)
    monkeypatch.setattr(git, "run", lambda *words, **options: pytest.fail(f"git ran: {words}"))
    disk.commit(first)
    shutil.rmtree(machine.root / "collab/cache")
    assert disk.meet(first, second)


def test_the_scope_outlasts_a_git_that_fails(machine, disk, monkeypatch):
    folder = disk.new("app", HTTPS)
    before = disk.find(folder)
    disk.git(folder, "config", "core.abbrev", "12")
    monkeypatch.setenv("PATH", str(machine.home))
    assert disk.find(folder) == before


def test_a_damaged_record_is_written_again(machine, disk):
    folder = disk.new("app", HTTPS)
    before = disk.find(folder)
    for file in (*machine.root.glob("collab/repos/*"), machine.root / "collab/cache/families.json"):
        file.write_text("{")
    assert disk.find(folder) == before


@pytest.mark.parametrize("content", [b"", b"gitdir: a\0b", b"gitdir: \xff"])
def test_a_broken_git_file_is_no_repository(machine, content):
    (machine.project / ".git").write_bytes(content)
    assert not repo.find(machine.store, str(machine.project)).in_git
