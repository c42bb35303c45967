"""`dia collab`, run as a user runs it."""

import json
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from dia_adapters.setup.needs import File, Item, Key
from dia_install import configs
from tests.install.scratch import HOST_FOLDERS, write

CODEX, CLAUDE, DSH = ".codex/config.toml", ".claude/settings.json", ".dsh/cordis.patch.yml"
OPENCODE = ".config/opencode/opencode.json"
OTHER_HOOK = {"Stop": [{"hooks": [{"type": "command", "command": "other-tool stop"}]}]}
CONFIGS = {
    CODEX: '# mine\nmodel = "m"\n\n[[hooks.Stop]]\nhooks = [{type = "command", command = "other-tool"}]\n',
    CLAUDE: json.dumps({"hooks": OTHER_HOOK, "permissions": {"allow": ["Bash(ls *)"]}}, indent=4) + "\n",
    DSH: "# mine\n- insert:\n    - id: other\n      name: !!js process.env.OTHER\n",
    OPENCODE: '{\n  // mine\n  "permission": {"bash": {"*": "ask"}},\n}\n',
}
SKILLS = [".agents/skills/dia-msg/SKILL.md", ".claude/skills/dia-msg/SKILL.md"]


def states(machine):
    """Of the hosts that these tests set up. No other may be found."""
    found = {each["host"]: each["state"] for each in machine.json("collab", "status")["hosts"]}
    assert {state for host, state in found.items() if host not in HOST_FOLDERS} == {"absent"}
    return {host: found[host] for host in HOST_FOLDERS}


def skills(machine):
    return sorted(name for name in machine.snapshot() if name.endswith("SKILL.md") and name.startswith("."))


@pytest.mark.parametrize("style", ["missing", "empty", "commented", "crlf", "bom", "symlinked"])
def test_enable_twice_then_disable_gives_everything_back(machine, style):
    machine.with_hosts()
    for name, text in CONFIGS.items():
        saved = {"empty": "", "crlf": text.replace("\n", "\r\n"), "bom": "\ufeff" + text}.get(style, text)
        if style == "symlinked":
            (machine.home / name).symlink_to(write(machine.home / "dotfiles" / Path(name).name, saved))
        elif style != "missing":
            write(machine.home / name, saved)
    before = machine.snapshot()

    machine.run("collab", "enable", "--yes")
    enabled = machine.snapshot()
    assert states(machine) == dict.fromkeys(HOST_FOLDERS, "installed")
    assert skills(machine) == SKILLS
    assert machine.json("collab", "enable")["steps"] == []
    assert machine.snapshot() == enabled

    for log in ("dia.log", "dia.log.1"):
        write(machine.home / ".local/state/dia/log" / log, "a failure\n")
    machine.run("collab", "disable")
    assert machine.snapshot() == before
    assert machine.run("collab", "status").stdout.startswith("disabled")
    assert machine.json("in", "--session", "human", DIA_MSG="0") == []


def test_edits_made_in_between_survive(machine):
    paths = {write(machine.home / name, text): text for name, text in CONFIGS.items()}
    machine.run("collab", "enable", "--yes")

    def edited(path, text):
        return configs.put(path, text, ["theme"], "dark") if path.suffix == ".json" else text + "# note\n"

    for path in paths:
        write(path, edited(path, path.read_text()))
    machine.run("collab", "disable")
    for path, text in paths.items():
        assert path.read_text() == edited(path, text)


@pytest.mark.parametrize(("fault", "cause"), [("broken", "does not parse"), ("read-only", "is read-only")])
def test_a_bad_config_is_named_and_the_other_hosts_go_ahead(machine, fault, cause):
    path = write(machine.with_hosts().home / CODEX, "model = [" if fault == "broken" else "")
    if fault == "read-only":
        path.chmod(0o444)
    content = path.read_bytes()
    assert f"{path} {cause}" in machine.run("collab", "enable", "--yes", code=1).stdout
    assert path.read_bytes() == content
    assert list(path.parent.iterdir()) == [path]
    assert states(machine) == dict.fromkeys(HOST_FOLDERS, "installed") | {"codex": "detected"}


def test_a_config_broken_since_is_undone_once_it_is_repaired(machine):
    before = machine.with_hosts().snapshot()
    machine.run("collab", "enable", "--yes")
    path = machine.home / CODEX
    working = path.read_text()
    write(path, working + "oops")
    result = machine.json("collab", "disable", code=1)
    assert str(path) in result["skipped"][0]
    assert result["enabled"] is False
    write(path, working)
    machine.run("collab", "disable")
    assert machine.snapshot() == before


def test_a_dry_run_shows_files_keys_and_commands_and_writes_nothing(machine):
    before = machine.with_hosts().snapshot()
    plan = machine.json("collab", "enable", "--dry-run")
    shown = machine.run("collab", "enable", "--dry-run").stdout
    assert plan["runs"]
    for part in (plan["digest"], *plan["runs"], *(step["path"] for step in plan["steps"]), "mcp_servers"):
        assert part in shown
    assert machine.snapshot() == before
    assert not (machine.home / ".dia").exists()


def test_consent_holds_for_one_plan_only(machine):
    stale = machine.with_hosts("codex").json("collab", "enable", "--dry-run")["digest"]
    machine.with_hosts("claude")
    assert machine.refusal("collab", "enable", "--consent", stale)["code"] == "E_CONSENT"
    assert machine.refusal("collab", "enable", "--consent", stale, "--yes")["code"] == "E_CONSENT"
    fresh = machine.json("collab", "enable", "--dry-run")["digest"]
    assert machine.json("collab", "enable", "--consent", fresh)["applied"]


def test_without_consent_enable_does_what_needs_none_and_prints_the_rest(machine):
    machine.with_hosts().run("collab", "disable")
    rest = machine.json("collab", "enable", code=1)
    assert (rest["enabled"], rest["applied"]) == (True, False)
    assert skills(machine) == SKILLS
    assert set(states(machine).values()) == {"detected"}
    machine.run("collab", "enable", "--consent", rest["digest"])
    assert set(states(machine).values()) == {"installed"}


def test_at_a_terminal_the_plan_is_shown_and_confirmed(machine):
    before = machine.with_hosts("dsh").snapshot()
    assert "cordis.patch.yml" in machine.at_terminal("collab", "enable", answer="", code=1)
    assert machine.snapshot() == before
    machine.at_terminal("collab", "enable", answer="y")
    assert states(machine)["dsh"] == "installed"


def test_a_conflict_stops_enable_before_any_write(machine):
    write(machine.with_hosts().home / SKILLS[1], "mine")
    for approval in ([], ["--yes"]):
        assert machine.refusal("collab", "enable", *approval)["code"] == "E_CONFLICT"
    assert not (machine.home / ".dia").exists()


def test_one_host_can_be_disabled_while_others_keep_the_shared_skill(machine):
    before = machine.with_hosts().snapshot()
    machine.run("collab", "enable", "--yes")
    assert machine.json("collab", "disable", "--host", "claude", "--host", "codex")["enabled"]
    assert [host for host, state in states(machine).items() if state == "installed"] == ["opencode", "dsh"]
    assert skills(machine) == SKILLS[:1]
    machine.run("collab", "disable", "--host", "opencode", "--host", "dsh")
    assert machine.snapshot() == before


def test_plugin_install_adds_the_adapter_alone(machine):
    assert machine.refusal("collab", "plugin", "install", "--host", "codex")["code"] == "E_CONSENT"
    machine.run("collab", "plugin", "install", "--host", "codex", "--yes")
    assert states(machine) == dict.fromkeys(HOST_FOLDERS, "absent") | {"codex": "installed"}
    assert skills(machine) == []
    launched = machine.run("--version", program=machine.data / "bin/dia")
    assert launched.stdout == machine.run("--version").stdout


def test_hosts_own_folder_variables_are_honoured(machine):
    names = ("XDG_CONFIG_HOME", "DSH_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR")
    moved = {name: str(machine.home / "moved" / name) for name in names}
    machine.run("collab", "enable", "--yes", *(f"--host={host}" for host in HOST_FOLDERS), **moved)
    assert all(any(Path(folder).iterdir()) for folder in moved.values())
    assert not any((machine.home / folder).exists() for folder in HOST_FOLDERS.values())
    machine.run("collab", "disable")
    assert machine.snapshot() == {}


def test_status_finds_a_host_on_the_path_without_running_it(machine):
    write(machine.bin / "codex", f"#!/bin/sh\n: > {machine.folder}/ran\n").chmod(0o755)
    assert states(machine) == dict.fromkeys(HOST_FOLDERS, "absent") | {"codex": "detected"}
    assert not (machine.folder / "ran").exists()
    silenced = machine.json("collab", "status", DIA_MSG="0")
    assert (silenced["enabled"], silenced["kit"]) == (False, None)
    assert "DIA_MSG" in silenced["reason"]


def test_enable_with_no_host_says_so_and_succeeds(machine):
    assert "No host was found" in machine.run("collab", "enable").stdout
    assert skills(machine) == SKILLS[:1]


def test_enables_at_once_install_everything_once(machine):
    before = machine.with_hosts().snapshot()
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: machine.json("collab", "enable", "--yes"), range(3)))
    assert sum(bool(result["steps"]) for result in results) == 1
    machine.run("collab", "disable")
    assert machine.snapshot() == before


def test_a_c_locale_gives_the_same_plan(machine):
    write(machine.with_hosts().home / CODEX, "# café\n")
    plan = machine.json("collab", "enable", "--dry-run", LC_ALL="C.UTF-8")
    assert machine.json("collab", "enable", "--dry-run", LC_ALL="C") == plan
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "UTF-8 locale" in machine.refusal("collab", "enable", "--yes", **ascii_only)["hint"]


def grants(machine):
    codex, claude = (
        configs.parse(machine.home / name, (machine.home / name).read_text()) for name in (CODEX, CLAUDE)
    )
    return codex.get("sandbox_workspace_write"), claude.get("sandbox")


def test_no_sandbox_is_opened_unless_that_is_asked_for(machine):
    for name, text in CONFIGS.items():
        write(machine.home / name, text)
    before, store = machine.snapshot(), str(machine.home / ".dia")
    machine.run("collab", "enable", "--yes")
    assert grants(machine) == (None, None)
    assert (machine.home / CLAUDE).read_text() == CONFIGS[CLAUDE]

    assert machine.json("collab", "enable", "--shell", code=1)["needs_consent"]
    for flags in (["--shell"], []):
        machine.run("collab", "enable", "--yes", *flags)
        assert grants(machine) == ({"writable_roots": [store]}, {"filesystem": {"allowWrite": [store]}})
    machine.run("collab", "enable", "--no-shell")
    assert grants(machine) == (None, None)
    machine.run("collab", "enable", "--shell", "--yes")
    machine.run("collab", "disable")
    assert machine.snapshot() == before


def test_enable_takes_back_what_0_1_installed(machine):
    codex = write(machine.home / CODEX, 'default_permissions = ":workspace"\n')
    claude = write(machine.home / CLAUDE, CONFIGS[CLAUDE])
    before, store = machine.snapshot(), str(machine.home / ".dia")
    script = File(machine.data / "codex/prompt", b"#!/bin/sh\n", executable=True)
    profile = Key(codex, ("permissions", "dia"), {"extends": ":workspace", "filesystem": {store: "write"}})
    machine.install(script, Key(codex, ("default_permissions",), "dia"), profile, owner="adapter/codex")
    machine.install(
        Item(claude, ("permissions", "allow"), "Bash(dia out *)"),
        Item(claude, ("sandbox", "filesystem", "allowWrite"), store),
        Key(claude, ("env", "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"), "100"),
        owner="adapter/claude",
    )
    checks = {check["name"]: check for check in machine.json("doctor", code=2)["checks"]}
    for host in ("codex", "claude"):
        assert checks[host]["findings"][0]["cure"] == f"Run: dia collab enable --host {host}"

    machine.run("collab", "enable", "--yes")
    settings = tomllib.loads(codex.read_text())
    assert (settings["default_permissions"], settings.get("permissions")) == (":workspace", None)
    assert (claude.read_text(), script.path.exists()) == (CONFIGS[CLAUDE], False)
    machine.run("collab", "disable")
    assert machine.snapshot() == before
