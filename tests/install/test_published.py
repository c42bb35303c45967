"""Skills and agents that come with no `dia.json`."""

from pathlib import Path

import pytest

from dia import front_matter
from dia.core.base.errors import DiaError
from dia_adapters.setup.needs import File
from dia_install import apply, kits, sources
from dia_install.persona_hosts import PERSONA_HOSTS
from tests.install.scratch import write
from tests.install.test_kits import make_kit

CLAUDE_STYLE = (
    "---\nname: reviewer\ndescription: Reviews\ntools: Read, Grep\nmodel: sonnet\ncolor: blue\n---\nReview.\n"
)


def skill(folder, name, text="Do it."):
    write(folder / "SKILL.md", f"---\nname: {name}\ndescription: Use when: asked\n---\n{text}\n")


@pytest.fixture
def collection(machine):
    folder = machine.folder / "Acme Co/skills"
    skill(folder / "skills/lint", "lint")
    skill(folder / "skills/lint/examples/inner", "inner")
    skill(folder / "plugins/db/skills/pg", "postgres-design")
    skill(folder / ".claude/skills/lint", "lint")
    skill(folder / "docs/zh/skills/lint", "lint", "做。")
    skill(folder / "node_modules/x", "vendored")
    write(folder / "shared/run.sh", "#!/bin/sh\n").chmod(0o755)
    (folder / "skills/lint/run.sh").symlink_to("../../shared/run.sh")
    (folder / "CLAUDE.md").symlink_to("gone")
    return folder


def skills(machine, folder=".agents"):
    return sorted(path.name for path in (machine.home / folder).glob("skills/*") if path.name != "dia")


def test_a_collection_installs_as_it_is_and_leaves_nothing(machine, collection):
    before = machine.with_hosts().snapshot()
    shown = machine.run("kit", "add", collection).stdout
    assert "Left out docs/zh/skills/lint" in shown
    assert skills(machine) == skills(machine, ".claude") == ["lint", "postgres-design"]
    installed = machine.home / ".claude/skills/lint"
    assert (installed / "SKILL.md").read_bytes() == (collection / "skills/lint/SKILL.md").read_bytes()
    assert (installed / "run.sh").stat().st_mode & 0o100
    assert machine.json("kit", "add", collection)["steps"] == []
    machine.run("kit", "verify")
    machine.run("kit", "remove", "acme-co-skills")
    assert machine.snapshot() == before


def test_a_skill_that_another_kit_has_is_left_out_and_named(machine, collection):
    other = machine.folder / "other"
    skill(other / "lint", "lint", "Another way.")
    skill(other / "test", "test")
    machine.run("kit", "add", collection)
    assert (
        "the kit acme-co-skills has a skill named lint"
        in machine.run("kit", "add", other, "--skill", "lint", code=1).stderr
    )
    assert "Left out lint, since the kit acme-co-skills" in machine.run("kit", "add", other).stdout
    assert skills(machine) == ["lint", "postgres-design", "test"]
    assert "Do it." in (machine.home / ".agents/skills/lint/SKILL.md").read_text()


def test_skills_are_chosen_and_the_choice_lasts(machine, collection):
    skill(collection / "skills/third", "third")
    machine.run("kit", "add", collection, "--skill", "pg")
    machine.run("kit", "add", collection)
    assert skills(machine) == ["postgres-design"]
    machine.run("kit", "add", collection, "--skill", "lint")
    assert skills(machine) == ["lint", "postgres-design"]
    error = machine.refusal("kit", "add", collection, "--skill", "lint,nope")
    assert (error["code"], error["hint"]) == ("E_NOT_FOUND", "It has: lint, postgres-design, third")
    machine.run("kit", "add", collection, "--skill", "*")
    assert len(skills(machine)) == 3


def test_skills_are_chosen_from_a_manifest_too(machine):
    kit = make_kit(machine.folder / "kit", skills=["skills/lint", "more"])
    skill(kit / "more", "more")
    machine.run("kit", "add", kit, "--skill", "more")
    assert [(each["id"], each["version"], each["skills"]) for each in machine.json("kit", "list")] == [
        ("tools", "1.0.0", ["more"])
    ]


@pytest.mark.parametrize("source", ["{}/skills/lint", "git+{}#skills/lint", "git+{}#skills/lint/SKILL.md"])
def test_one_skill_is_a_source(machine, collection, source):
    (collection / "skills/lint/run.sh").unlink()
    machine.commit(collection)
    machine.run("kit", "add", source.format(collection), "--yes")
    assert [(each["id"], each["skills"]) for each in machine.json("kit", "list")] == [("lint", ["lint"])]


def test_a_made_up_id_replaces_no_other_source(machine):
    for number in "12":
        skill(machine.folder / number / "tools" / f"s{number}", f"s{number}")
    machine.run("kit", "add", "1/tools")
    assert machine.refusal("kit", "add", "2/tools")["code"] == "E_CONFLICT"
    machine.run("kit", "add", "2/tools", "--id", "more")
    assert machine.json("kit", "add", "2/tools")["steps"] == []
    assert skills(machine) == ["s1", "s2"]


def test_nothing_outside_a_published_source_is_read(machine, collection):
    (collection / "skills/lint/secret").symlink_to(write(machine.folder / "secret", "secret"))
    machine.commit(collection)
    assert "leads out" in machine.refusal("kit", "add", collection)["message"]
    assert "has no ../.." in machine.refusal("kit", "add", f"git+{collection}#../..", "--yes")["message"]


def test_a_url_without_git_is_refused_with_the_right_source():
    with pytest.raises(DiaError) as raised:
        sources.locate("https://example.invalid/acme/skills", None, Path("/"))
    assert raised.value.hint.endswith("git+https://example.invalid/acme/skills")


@pytest.mark.parametrize("has_own_skill", [False, True])
def test_a_later_host_gets_the_kits_unless_a_file_is_in_the_way(machine, collection, has_own_skill):
    machine.with_hosts("dsh").run("kit", "add", collection)
    if has_own_skill:
        write(machine.home / ".claude/skills/lint/SKILL.md", "Mine.")
    plan = apply.start(machine.with_hosts("claude").places)
    kits.extend(plan, ["dsh", "claude"])
    apply.apply(plan)
    assert skills(machine, ".claude") == (["lint"] if has_own_skill else ["lint", "postgres-design"])
    assert any("was not added" in note for note in plan.notes) == has_own_skill
    machine.run("kit", "verify")


def test_a_bare_agent_from_add_to_remove(machine):
    before = machine.with_hosts().snapshot()
    file = write(machine.folder / "My Reviewer.md", CLAUDE_STYLE)
    shown = machine.run("persona", "add", file).stdout
    assert "opencode --agent reviewer, or claude --agent reviewer" in shown
    assert "Left out for opencode, which cannot read them: model." in shown
    assert (machine.home / ".claude/agents/reviewer.md").read_text() == CLAUDE_STYLE
    assert machine.json("persona", "check", "reviewer")["state"] == "same"
    write(file, CLAUDE_STYLE.replace("Review.", "Review twice."))
    machine.run("persona", "update", "reviewer")
    assert "Review twice." in (machine.home / ".config/opencode/agents/reviewer.md").read_text()
    machine.run("persona", "verify")
    machine.run("persona", "remove", "reviewer")
    assert machine.snapshot() == before


def test_an_agent_is_picked_from_a_repository(machine):
    folder = machine.folder / "agents"
    write(folder / "README.md", "# Agents")
    write(folder / "team/plan.md", "---\ndescription: Plans\n---\nPlan.")
    assert "uses the name 'plan'" in machine.refusal("persona", "add", folder)["message"]
    write(folder / "team/reviewer.md", CLAUDE_STYLE)
    machine.commit(folder)
    assert (
        "team/plan.md, team/reviewer.md" in machine.refusal("persona", "add", f"git+{folder}", code=2)["hint"]
    )
    machine.run("persona", "add", f"git+{folder}#team/plan.md", "--id", "planner", "--yes")
    assert machine.json("persona", "show", "planner")["hosts"] == ["opencode", "dsh", "claude"]
    assert machine.json("persona", "check", "planner")["state"] == "same"


@pytest.mark.parametrize("field", ["hooks: {Stop: [{command: ./x}]}", "permissionMode: bypassPermissions"])
def test_an_agent_that_runs_things_unasked_needs_consent(machine, field):
    file = write(machine.folder / "x.md", f"---\nname: x\ndescription: d\n{field}\n---\nGo.")
    assert field.partition(":")[0] in machine.refusal("persona", "add", file)["hint"]
    machine.run("persona", "add", file, "--yes")
    machine.run("persona", "render")


def test_a_subagent_cannot_be_the_default(machine):
    file = write(machine.folder / "x.md", "---\ndescription: d\nmode: subagent\n---\nGo.")
    assert "mention @x in opencode" in machine.run("persona", "add", file).stdout
    assert machine.refusal("persona", "default", "x", "--yes")["code"] == "E_STATE"


def rendered(machine, host, content):
    content = content if isinstance(content, bytes) else f"---\n{content}\n---\nText.\n".encode()
    (file,) = PERSONA_HOSTS[host].render(machine.places, "x", [File(Path(), content)]).needs
    block, text = front_matter.split(front_matter.decoded(file.content))
    assert text == "Text.\n"
    return front_matter.fields(block)


@pytest.mark.parametrize(
    ("given", "fields"),
    [
        ("color: Blue\nmodel: inherit\nname: Other\ntools:", {"color": "#3b82f6"}),
        (
            "color: automatic\nmodel: a/b#high\nreasoningEffort: low",
            {"model": "a/b", "variant": "high", "reasoningEffort": "low"},
        ),
        ("maxTurns: 3\nskills: [a]\ntags: [b]", {"steps": 3}),
        ("disallowedTools: Write, mcp__db", {"permission": {"edit": "deny", "db_*": "deny"}}),
        ("permissionMode: plan", {"permission": {"edit": "deny"}}),
        ("tools: '*'", {"permission": {}}),
        ("description: Use when: asked\nuser: hello", {"description": "Use when: asked\nuser: hello"}),
        (
            "permissions:\n- {action: shell, effect: deny}\n- {action: shell, resource: ls, effect: ask}",
            {"permission": {"bash": {"*": "deny", "ls": "ask"}}},
        ),
    ],
)
def test_what_opencode_is_given(machine, given, fields):
    assert {"mode": "all"} | rendered(machine, "opencode", given) == {"mode": "all"} | fields


def test_a_list_of_tools_only_ever_takes_away(machine):
    permission = rendered(machine, "opencode", "tools: [Read, 'Bash(git diff:*)', mcp__db__query]")[
        "permission"
    ]
    assert "read" not in permission
    assert (permission.pop("bash"), permission.pop("db_query")) == ({"*": "deny", "git diff *": "ask"}, "ask")
    assert set(permission.values()) == {"deny"}
    assert {"edit", "task", "webfetch", "*_*"} <= permission.keys()


@pytest.mark.parametrize(
    ("given", "fields"),
    [
        ("mode: all\nmodel: a/b\ntemperature: 0.1\nsteps: 4", {"maxTurns": 4}),
        ("tools: {bash: false, read: true}", {"disallowedTools": "Bash"}),
        ("permission: {bash: {'*': deny, ls: allow}, webfetch: ask}", {"disallowedTools": "Bash"}),
        ("permission: {'*': deny, grep: allow}", {"tools": "Grep"}),
        ("permission: deny", {"tools": []}),
    ],
)
def test_what_claude_code_is_given(machine, given, fields):
    assert rendered(machine, "claude", given) == {"name": "x", "description": "x"} | fields


@pytest.mark.parametrize("host", ["opencode", "claude"])
@pytest.mark.parametrize("start", ["\ufeff", "\n\n", ""])
def test_an_agent_saved_on_windows_keeps_its_limits(machine, host, start):
    text = "---\nname: x\ndescription: d\ntools: Read\n---\nText.\n"
    saved = f"{start}{text}".replace("\n", "\r\n").encode()
    assert rendered(machine, host, saved) == rendered(machine, host, text.encode())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("---\nmode: main\n---\n", '"mode"'),
        ("---\ntemperature: hot\n---\n", '"temperature"'),
        ("---\ntools: {bash: never}\n---\n", '"tools"'),
        ("---\ntools: 3\n---\n", '"tools"'),
        ("---\npermission: {bash: maybe}\n---\n", '"permission"'),
        ("---\npermission: {webfetch: {a: deny}}\n---\n", '"permission.webfetch"'),
        ("---\npermission:\n\tbash: deny\n---\n", '"permission"'),
        ("---\ndescription: d\n  tools: Read\n---\n", "bad front matter"),
        ("---\nname: x\n\x1b[1mtools: Read\n---\n", "bad front matter"),
        ("---\ntools: Read\nText", "no closing ---"),
        ("Text".encode("utf-16"), "not UTF-8"),
        ("", "is empty"),
    ],
)
def test_an_agent_that_would_stop_a_host_is_refused_with_the_cause(machine, content, cause):
    error = machine.refusal("persona", "add", write(machine.folder / "x.md", content))
    assert (error["code"], cause in error["message"]) == ("E_MANIFEST", True), error
