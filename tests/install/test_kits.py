"""`dia kit`, and what is refused in any source."""

import json
import os

import pytest

from dia.core.base.errors import DiaError
from dia_install import bundles, sources
from tests.install.scratch import write

MANIFEST = {"schema": 1, "kind": "kit", "id": "tools", "version": "1.0.0", "skills": ["skills/lint"]}


def make_kit(folder, **changes):
    write(folder / "dia.json", json.dumps(MANIFEST | changes, indent=1))
    write(folder / "skills/lint/SKILL.md", "Lint.")
    write(folder / "skills/lint/run.sh", "#!/bin/sh\n").chmod(0o755)
    return folder


@pytest.fixture
def kit(machine):
    return make_kit(machine.folder / "my kit")


def read(folder):
    return bundles.read(folder, "kit", bundles.Origin(str(folder)))


def test_a_kit_from_add_to_remove(machine, kit):
    before = machine.with_hosts().snapshot()
    machine.run("kit", "add", "my kit")
    (listed,) = machine.json("kit", "list")
    assert (listed["id"], listed["skills"], listed["source"]) == ("tools", ["lint"], str(kit))
    for folder in (".agents", ".claude"):
        assert os.access(machine.home / folder / "skills/lint/run.sh", os.X_OK)
    assert machine.json("kit", "verify") == [{"id": "tools", "drift": []}]

    (kit / "skills/lint/run.sh").unlink()
    machine.run("kit", "add", kit)
    assert not (machine.home / ".agents/skills/lint/run.sh").exists()

    skill = write(machine.home / ".agents/skills/lint/SKILL.md", "mine")
    assert f"{skill} is edited" in machine.run("kit", "verify", code=1).stdout
    skill.unlink()
    assert f"{skill} is missing" in machine.run("kit", "verify", "tools", code=1).stdout

    machine.run("kit", "remove", "tools")
    assert machine.snapshot() == before
    assert machine.refusal("kit", "remove", "tools")["code"] == "E_NOT_FOUND"


def test_disabling_messaging_leaves_other_kits(machine, kit):
    machine.with_hosts("dsh").run("kit", "add", kit)
    before = machine.snapshot()
    machine.run("collab", "enable", "--yes")
    assert [each["id"] for each in machine.json("kit", "list")] == ["dia-msg", "tools"]
    machine.run("collab", "disable")
    assert machine.snapshot() == before


def test_skill_folders_that_are_linked_get_one_copy(machine, kit):
    (machine.with_hosts().home / ".agents/skills").mkdir(parents=True)
    (machine.home / ".claude/skills").symlink_to("../.agents/skills")
    before = machine.snapshot()
    machine.run("kit", "add", kit)
    assert (machine.home / ".claude/skills/lint/SKILL.md").read_text() == "Lint."
    machine.run("kit", "remove", "tools")
    assert machine.snapshot() == before


def test_two_kits_cannot_have_one_skill(machine, kit):
    machine.run("kit", "add", kit)
    error = machine.refusal("kit", "add", make_kit(machine.folder / "rival", id="rival"), "--force")
    assert error["code"] == "E_CONFLICT"
    assert "tools" in error["message"]


def test_the_users_own_messaging_kit_is_the_one_that_enable_installs(machine, kit):
    machine.run("kit", "add", make_kit(kit, id="dia-msg"))
    machine.with_hosts("claude").run("collab", "enable", "--yes")
    assert (machine.home / ".claude/skills/lint/SKILL.md").is_file()
    machine.run("kit", "add", "dia-msg")
    assert not (machine.home / ".claude/skills/lint").exists()
    assert machine.json("kit", "list")[0]["source"] == "built-in"


def test_a_git_source_needs_consent_and_its_commit_is_recorded(machine, kit):
    first = machine.commit(kit)
    add = ("kit", "add", f"git+{kit.as_uri()}")
    assert machine.refusal(*add)["code"] == "E_CONSENT"
    digest = machine.json(*add, "--dry-run")["digest"]
    write(kit / "skills/lint/SKILL.md", "Something else.")
    machine.commit(kit)
    assert machine.refusal(*add, "--consent", digest)["code"] == "E_CONSENT"
    assert "no branch, tag or commit 'nope'" in machine.refusal(*add, "--ref", "nope")["message"]
    machine.run(*add, "--ref", first[:8], "--yes")
    assert machine.json("kit", "list")[0]["commit"] == first
    assert (machine.home / ".agents/skills/lint/SKILL.md").read_text() == "Lint."


def test_no_hook_of_a_git_source_runs(machine, kit):
    for hook in ("post-checkout", "post-index-change"):
        write(kit / ".githooks" / hook, f"#!/bin/sh\n: > {machine.folder}/ran\n").chmod(0o755)
    machine.commit(kit)
    write(machine.home / ".gitconfig", "[core]\nhooksPath = .githooks\n")
    machine.run("kit", "add", "git+my kit", "--yes")
    assert not (machine.folder / "ran").exists()


def test_a_token_in_a_url_is_not_shown():
    assert sources.shown("git+https://me:token@example.com/a@b") == "git+https://example.com/a@b"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"schema": 2}, "newer schema"),
        ({"schema": "1"}, '"schema"'),
        ({"kind": "Kit"}, '"kind".* not "Kit"'),
        ({"id": "../up"}, '"id"'),
        ({"id": "tools\n"}, '"id"'),
        ({"version": "../1"}, '"version"'),
        ({"version": 1.0}, '"version"'),
        ({"skills": []}, '"skills"'),
        ({"skills": "skills/lint"}, '"skills"'),
        ({"skills": ["skills"]}, "skills/SKILL.md"),
        ({"skills": ["skills/lint", "./skills/lint/"]}, "same name"),
        ({"skills": ["../my kit/skills/lint"]}, "inside its folder"),
        ({"skills": ["/skills"]}, "inside its folder"),
    ],
)
def test_a_bad_manifest_is_refused_with_the_cause(kit, changes, cause):
    with pytest.raises(DiaError, match=f"E_MANIFEST.*{cause}"):
        read(make_kit(kit, **changes))


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "not JSON"), (b"[]", "an object"), ("{}".encode("utf-16"), "not UTF-8")]
)
def test_a_manifest_that_is_no_json_object_is_refused(kit, content, cause):
    write(kit / "dia.json", content)
    with pytest.raises(DiaError, match=f"E_MANIFEST.*{cause}"):
        read(kit)


def test_a_manifest_saved_on_windows_reads_the_same(kit):
    clean = read(kit).manifest
    write(kit / "dia.json", "\ufeff" + (kit / "dia.json").read_text().replace("\n", "\r\n"))
    assert read(kit).manifest == clean


@pytest.mark.parametrize(
    ("target", "cause"),
    [("../../..", "leads out"), (".", "looping"), ("gone", "broken"), ("../../.git", "leads out")],
)
def test_a_bad_link_is_refused(kit, target, cause):
    (kit / ".git").mkdir()
    (kit / "skills/lint/link").symlink_to(target)
    with pytest.raises(DiaError, match=f"E_MANIFEST.*{cause}"):
        read(kit)


def test_a_pipe_is_refused_without_being_opened(kit):
    os.mkfifo(kit / "skills/lint/pipe")
    with pytest.raises(DiaError, match="special file"):
        read(kit)


def test_a_huge_source_is_refused_without_being_read(kit):
    os.truncate(kit / "skills/lint/SKILL.md", 1 << 36)
    with pytest.raises(DiaError, match="E_TOO_LARGE"):
        read(kit)
