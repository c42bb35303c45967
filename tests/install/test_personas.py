"""`dia persona`, run as a user runs it."""

import json
import shutil
from pathlib import Path

import pytest

from dia_install import configs
from tests.install.scratch import snapshot, write
from tests.install.test_kits import make_kit

AGENT = ".config/opencode/agents/x.md"
PROFILE = ".dsh/profiles/x"


@pytest.fixture
def source(machine):
    """The skeleton of persona x, with nothing installed yet."""
    machine.with_hosts().run("persona", "create", "x", DIA_ROOT=str(machine.folder / "store"))
    return machine.folder / "x"


def revise(source, text=None, **changes):
    manifest = source / "dia.json"
    write(manifest, json.dumps(json.loads(manifest.read_text()) | changes))
    if text:
        write(source / "agents/x.md", text)


def kit_ids(machine):
    return [kit["id"] for kit in machine.json("kit", "list")]


def test_a_new_persona_can_talk_from_its_first_start(machine):
    folder = machine.folder / "a folder"
    machine.with_hosts().run("persona", "create", "x", "--dir", folder)
    assert kit_ids(machine) == ["dia-msg"]
    assert "opencode --agent x, or dsh --profile x" in machine.run("persona", "add", folder).stdout
    assert kit_ids(machine) == ["dia-msg"]
    for skills in (".agents/skills", ".claude/skills"):
        assert (machine.home / skills / "dia-msg/SKILL.md").is_file()
    text = (folder / "agents/x.md").read_text()
    assert (machine.home / AGENT).read_text() == (machine.home / PROFILE / "persona.md").read_text() == text
    assert not list(machine.home.glob(".config/opencode/opencode.json*"))
    assert machine.json("persona", "path", "x") == {
        "id": "x",
        "version": "0.1.0",
        "dir": str(machine.data / "personas/x/0.1.0"),
        "source": str(folder),
        "commit": None,
    }
    assert machine.json("persona", "add", folder)["steps"] == []


@pytest.mark.parametrize("why", ["DIA_ROOT", "messaging is disabled", "for this persona", '"msg": false'])
def test_the_messaging_kit_stays_out_and_the_output_says_why(machine, source, why):
    env = {"DIA_ROOT": str(machine.folder / "store")} if why == "DIA_ROOT" else {}
    if why == "messaging is disabled":
        machine.run("collab", "disable")
    elif why == "for this persona":
        assert machine.json("collab", "disable", "--persona", "x")["enabled"]
    elif why == '"msg": false':
        revise(source, capabilities={"msg": False})
    assert why in machine.run("persona", "add", source, **env).stdout
    assert kit_ids(machine) == []
    assert not (machine.home / ".agents").exists()


def test_the_messaging_kit_can_be_asked_back(machine, source):
    env = {"DIA_ROOT": str(machine.folder / "store"), "DIA_MSG_AUTO": "1"}
    machine.run("collab", "disable", "--persona", "x", **env)
    machine.run("persona", "add", source, **env)
    machine.run("collab", "enable", "--persona", "x", **env)
    assert kit_ids(machine) == []
    machine.run("persona", "render", **env)
    assert kit_ids(machine) == ["dia-msg"]


@pytest.mark.parametrize("next_version", ["0.2.0", "0.1.0"])
def test_a_git_persona_from_add_to_remove(machine, source, next_version):
    before, agent = machine.snapshot(), machine.home / AGENT
    revise(source, "First.")
    first = machine.commit(source)
    machine.run("persona", "add", f"git+{source.as_uri()}", "--ref", "main", "--yes")
    assert machine.json("persona", "check", "x")["state"] == "same"

    revise(source, "Second.", version=next_version)
    second = machine.commit(source)
    assert second in machine.run("persona", "check", "x", code=1).stdout
    machine.run("persona", "update", "x")
    assert agent.read_text() == "Second."
    assert machine.json("persona", "path", "x")["commit"] == second

    machine.run("persona", "use", "x@0.1.0")
    assert agent.read_text() == "First."
    shown = machine.json("persona", "show", "x")
    old, new = shown["versions"]
    assert shown["commit"] == first
    assert [each["version"] for each in shown["switches"]] == [old, new, old]
    assert (
        Path(machine.run("persona", "path", f"x@{new}").stdout.strip(), "agents/x.md").read_text()
        == "Second."
    )

    shutil.rmtree(source)
    assert machine.json("persona", "check", "x", code=3)["state"] == "unknown"
    write(agent, "Mine.")
    assert machine.json("persona", "check", "x", code=2)["state"] == "edited"
    assert f"Kept {agent}" in machine.run("persona", "remove", "x").stdout
    assert set(machine.snapshot()) - set(before) == {AGENT, str(Path(AGENT).parent)}
    assert machine.json("persona", "list") == []


def test_versions_lie_side_by_side(machine, source):
    for version in ("0.9.0", "0.10.0"):
        revise(source, version=version)
        machine.run("persona", "add", source)
    assert machine.refusal("persona", "remove", "x@0.10.0")["code"] == "E_STATE"
    assert "0.9.0, 0.10.0" in machine.refusal("persona", "use", "x@3")["hint"]
    for name in ["x@0.9.0", "x"] * 2:
        machine.run("persona", "use", name)
    machine.run("persona", "remove", "x@0.9.0")
    (persona,) = machine.json("persona", "list")
    assert (persona["version"], persona["versions"], len(persona["switches"])) == ("0.10.0", ["0.10.0"], 5)


def test_a_conflict_is_found_before_any_write_and_force_leaves_a_backup(machine, source):
    write(machine.home / AGENT, "Mine.")
    before = machine.snapshot()
    assert machine.refusal("persona", "add", source)["code"] == "E_CONFLICT"
    assert "back up" in machine.run("persona", "add", source, "--force", "--dry-run").stdout
    assert machine.snapshot() == before
    machine.run("persona", "add", source, "--force")
    assert (machine.home / f"{AGENT}.dia-backup").read_text() == "Mine."
    machine.run("persona", "remove", "x")
    assert machine.snapshot() == before


def test_create_overwrites_nothing(machine, source):
    revise(source, "Mine.")
    before = snapshot(source)
    assert machine.refusal("persona", "create", "x")["code"] == "E_CONFLICT"
    assert snapshot(source) == before


@pytest.mark.parametrize(("id", "code"), [("../x", 2), ("build", 1), ("web", 1)])
def test_an_id_that_is_unsafe_or_a_hosts_own_is_refused(machine, id, code):
    machine.refusal("persona", "create", id, code=code)
    assert sorted(path.name for path in machine.folder.iterdir()) == [machine.home.name, "bin"]


@pytest.mark.parametrize("way", ["path", "link"])
def test_nothing_outside_the_source_is_read(machine, source, way):
    outside = write(machine.folder / "outside.md", "Not part of it.")
    if way == "path":
        revise(source, hosts=["opencode"], entry={"opencode": "../outside.md"})
    else:
        (source / "notes.md").symlink_to(outside)
    machine.commit(source)
    for given in (source, f"git+{source}"):
        assert machine.refusal("persona", "add", given, "--yes")["code"] == "E_MANIFEST"


@pytest.mark.parametrize("args", [["git+--version"], ["git+x", "--ref", "--all"], ["git+x", "--ref=-q"]])
def test_a_source_or_ref_that_looks_like_a_git_option_is_refused(machine, args):
    assert "looks like a git option" in machine.refusal("persona", "add", *args, "--yes")["message"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"hosts": ["opencode", "codex"]}, '"hosts"'),
        ({"hosts": ["codex"], "entry": {"codex": "agents/x.md"}}, "personas are for opencode, dsh"),
        ({"hosts": None, "entry": {"opencode": "agents", "dsh": "platform/dsh/x"}}, "one Markdown file"),
        ({"hosts": None, "entry": {"opencode": "agents/x.md", "dsh": "agents/x.md"}}, "a profile's folder"),
        ({"capabilities": {"msg": "no"}}, '"capabilities"'),
        ({"kits": ["unheard-of"]}, "needs the kit"),
    ],
)
def test_a_bad_persona_is_refused_with_the_cause(machine, source, changes, cause):
    revise(source, **changes)
    error = machine.refusal("persona", "add", source)
    assert error["code"] == "E_MANIFEST"
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("opencode.json", None),
        ("opencode.json", '{"model": "m"}\n'),
        ("opencode.jsonc", '{\n  // mine\n  "default_agent": "plan", /* for now */\n}\n'),
    ],
)
def test_default_and_unset_round_trip(machine, source, name, text):
    path = machine.home / ".config/opencode" / name
    if text:
        write(path, text)
    machine.run("persona", "add", source)
    before = machine.snapshot()
    assert machine.refusal("persona", "default", "x")["code"] == "E_CONSENT"
    machine.run("persona", "default", "x", "--yes")
    assert configs.parse(path, path.read_text())["default_agent"] == "x"
    assert machine.json("persona", "show", "x")["default"]
    machine.run("persona", "default", "x", "--unset")
    assert machine.snapshot() == before


def test_removing_the_last_of_two_defaults_brings_the_users_back(machine, source):
    path = write(machine.home / ".config/opencode/opencode.json", '{"default_agent": "plan"}')
    for id in ("x", "y"):
        revise(source, id=id)
        machine.run("persona", "add", source, "--host", "opencode")
        machine.run("persona", "default", id, "--yes")
    assert not (machine.home / ".dsh/profiles").exists()
    machine.run("persona", "remove", "y")
    assert path.read_text() == '{"default_agent": "plan"}'


def test_render_repairs_host_files_and_what_dsh_writes_is_not_drift(machine, source):
    machine.run("persona", "add", source)
    patch = machine.home / PROFILE / "cordis.patch.yml"
    write(machine.home / PROFILE / "cordis.yml", "# by dsh\n[]\n")
    chosen = write(patch, patch.read_text() + "- id: model\n").read_text()
    machine.run("persona", "verify")
    machine.run("persona", "render", "--check")

    write(machine.home / AGENT, "Mine.")
    assert machine.json("persona", "verify", code=1)[0]["drift"][0]["state"] == "edited"
    machine.run("persona", "render", "--check", code=1)
    assert machine.refusal("persona", "render")["code"] == "E_CONFLICT"
    machine.run("persona", "render", "x", "--force")
    machine.run("persona", "verify", "x")
    assert patch.read_text() == chosen

    write(source / "platform/dsh/x/cordis.patch.yml", "- id: tools\n")
    machine.run("persona", "update", "x")
    assert [next(iter(row)) for row in configs.parse(patch, patch.read_text())] == ["id", "insert"]
    assert Path(f"{patch}.dia-backup").read_text() == chosen


def test_a_personas_kits_come_and_go_with_it_unless_someone_else_wants_them(machine, source):
    make_kit(source / "kits/tools")
    revise(source, kits=["kits/tools"])
    machine.run("collab", "enable", "--yes")
    machine.run("persona", "add", source)
    assert kit_ids(machine) == ["dia-msg", "tools"]
    machine.run("persona", "remove", "x")
    assert kit_ids(machine) == ["dia-msg"]


def test_a_persona_does_not_replace_the_users_kit(machine, source):
    machine.run("kit", "add", make_kit(machine.folder / "kit"))
    make_kit(source / "kits/tools", version="2")
    revise(source, kits=["kits/tools"])
    assert machine.refusal("persona", "add", source)["code"] == "E_CONFLICT"


def test_a_git_kit_of_a_persona_needs_consent(machine, source):
    kit = make_kit(machine.folder / "kit")
    machine.commit(kit)
    revise(source, kits=[f"git+{kit.as_uri()}"])
    assert machine.refusal("persona", "add", source)["code"] == "E_CONSENT"
    machine.run("persona", "add", source, "--yes")
    assert "tools" in kit_ids(machine)
    assert machine.json("persona", "render")["steps"] == []
