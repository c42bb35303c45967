import pytest

from dia.core.sessions import repo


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
    assert repo.remote_scope(url, "/") == "example.invalid/acme/app"


@pytest.mark.parametrize("prefix", ["", "file://"])
def test_a_local_clone_shares_its_origins_scope(machine, tmp_path, prefix):
    origin = machine.repository(machine.project)
    clone = machine.repository(tmp_path / "clone", f"{prefix}{origin}")
    scope = repo.find(machine.store, str(clone)).scope
    assert scope == repo.find(machine.store, str(origin)).scope
    assert "/" not in scope


def test_the_scope_follows_the_remote_and_outlasts_a_git_that_fails(machine, monkeypatch):
    folder = str(machine.repository(machine.project))
    assert repo.find(machine.store, folder).scope.startswith("local:project-")
    machine.git("remote", "add", "origin", "git@example.invalid:acme/app")
    assert repo.find(machine.store, folder).scope == "example.invalid/acme/app"
    machine.git("config", "core.abbrev", "12")
    monkeypatch.setenv("PATH", str(machine.home))
    assert repo.find(machine.store, folder).scope == "example.invalid/acme/app"


@pytest.mark.parametrize("content", [b"", b"gitdir: a\0b", b"gitdir: \xff"])
def test_a_broken_git_file_is_no_repository(machine, content):
    (machine.project / ".git").write_bytes(content)
    assert not repo.find(machine.store, str(machine.project)).in_git
