"""What comes from the command table: schemas, completion and the reference page."""

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from scripts import command_reference
from tests.support import Machine

# Each has `exercise(dia, machine)`, which runs its subject's commands through the audit on a new machine.
# It may name those that print no JSON in `WITHOUT_JSON`.
SUBJECTS = [
    import_module(f"tests.doors.{path.stem}")
    for path in sorted(Path(__file__).parent.glob("test_capabilities_*.py"))
]


def closed(schema):
    """The schema, refusing keys that it does not name."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    is_record = schema.get("type") == "object" and "required" in schema
    return {key: closed(each) for key, each in schema.items()} | (
        {"additionalProperties": False} if is_record else {}
    )


class Audit:
    """Runs real commands, and checks each output against its published schema."""

    def __init__(self, machine):
        self.machine = machine
        self.published = json.loads(machine.run("capabilities", "--json").stdout)
        self.unchecked = {c["name"] for c in self.published["commands"] if c["result_schema"]}

    def check(self, name, output):
        (schema,) = (c["result_schema"] for c in self.published["commands"] if c["name"] == name)
        value = json.loads(output)
        Draft202012Validator.check_schema(schema)
        Draft202012Validator(closed(schema)).validate(value)
        self.unchecked.discard(name)
        return value

    def __call__(self, name, *words, session="a", cwd=None):
        done = self.machine.run(
            *name.split(), *words, "--json", env={"DIA_SESSION_ID": session}, input="", cwd=cwd
        )
        return self.check(name, done.stdout)


def mail(dia, machine):
    dia("whoami", "--handle", "one")
    dia("whoami", session="b")
    dia("who")
    letter = ("--subject", "Subject", "--body", "Body")
    asked = dia("out", "--to", "b", "--kind", "question", "--deadline", "1h", "--ref", "mr=1", *letter)["id"]
    with machine.start("watch", "--json", "--session", "b") as watch:
        dia.check("watch", watch.stdout.readline())
        watch.kill()
    others = [each["id"] for each in dia("out", "--to", "b", "--to", "b", "--to", "@human", *letter)]
    dia("wait", session="b")
    dia("in", session="b")
    dia("ack", asked, others[0], session="b")
    dia("sent")
    dia("reply", asked, "--body", "Answer", session="b")
    dia("wait", asked)
    dia("close", others[1])
    dia("show", asked)
    dia("thread", asked)
    old = {"id": "old-1", "from": "x", "to": "y", "subject": "Old", "body": "Mail"}
    (machine.root / "msg/y/inbox").mkdir(parents=True)
    (machine.root / "msg/y/inbox/old-1.json").write_text(json.dumps(old))
    dia("msg migrate")
    assert dia("msg agents")
    assert dia("in", "--legacy")
    dia("in", "--gc")
    dia("gc")


def work(dia):
    dia("claim", "src")
    assert dia("claim", "src/a.py", session="b")["overlaps"]
    dia("claims")
    first, second = (dia("task add", title, "--touches", "lib")["id"] for title in ("One", "Two"))
    dia("task link", second, "--depends", first)
    dia("task take")
    dia("task assign", second, "--to", "b")
    dia("task status", second, "blocked", "--reason", "Waiting")
    dia("task list")
    dia("task show", first)
    dia("graph")
    dia("out", "--to", "@human", "--subject", "Subject", "--body", "Body")
    assert all(found for key, found in dia("status").items() if key != "unlanded")
    dia("task unlink", second, "--depends", first)
    dia("task done", first, "--judge", "Tests", "--evidence", "They pass")
    dia("unclaim", "src")
    dia("adopt", "b", "--force")
    dia("stats")


def set_up(dia, machine):
    for folder in (".config/opencode", ".dsh", ".codex", ".claude"):
        (machine.home / folder).mkdir(parents=True)
    kit = machine.project / "kit"
    (kit / "skills/lint").mkdir(parents=True)
    (kit / "skills/lint/SKILL.md").write_text("Lint.")
    manifest = {"schema": 1, "kind": "kit", "id": "tools", "version": "1.0.0", "skills": ["skills/lint"]}
    (kit / "dia.json").write_text(json.dumps(manifest))
    dia("collab plugin install", "--host", "dsh", "--yes")
    dia("collab enable", "--yes")
    dia("collab status")
    dia("kit add", str(kit), "--yes")
    dia("persona create", "x", "--yes")
    dia("persona add", "x", "--yes")
    for name in ("use", "update", "render", "default"):
        dia(f"persona {name}", "x", "--yes")
    for name in ("show", "path", "verify", "check"):
        dia(f"persona {name}", "x")
    for name in ("persona list", "kit list", "kit verify", "doctor"):
        assert dia(name)
    dia("persona remove", "x", "--yes")
    dia("kit remove", "tools", "--yes")
    dia("collab disable", "--yes")


def test_every_commands_json_fits_its_schema(machine, tmp_path_factory):
    dia = Audit(machine)
    mail(dia, machine)
    work(dia)
    set_up(dia, machine)
    dia("demo")
    dia("capabilities")
    for subject in SUBJECTS:
        dia.machine = Machine(tmp_path_factory.mktemp("subject"))
        subject.exercise(dia, dia.machine)
    assert dia.unchecked == set()
    without_json = {c["name"] for c in dia.published["commands"] if not c["result_schema"]}
    of_subjects = {name for subject in SUBJECTS for name in getattr(subject, "WITHOUT_JSON", ())}
    assert without_json == {"board", "mcp", "serve", "completion"} | of_subjects
    refusal = json.loads(machine.run("show", "nothing", "--json").stdout)
    Draft202012Validator(closed(dia.published["error_schema"])).validate(refusal)


def test_parameters_and_effects_are_described(machine):
    commands = {each["name"]: each for each in machine.json(None, "capabilities")["commands"]}
    assert {p["name"] for p in commands["out"]["parameters"] if p["required"]} == {"--to"}
    assert {p["name"] for p in commands["out"]["parameters"] if not p["in_tool"]} == {
        "--session",
        "--body-file",
    }
    effects = [(commands[name]["read_only"], commands[name]["idempotent"]) for name in ("who", "ack", "out")]
    assert effects == [(True, True), (False, True), (False, False)]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sta", "start status stats"),
        ("task ta", "take"),
        ("out --kind q", "question"),
        ("collab plugin install --h", "--help --host"),
    ],
)
def test_bash_completes(machine, typed, offered):
    words = ["dia", *typed.split()]
    ask = f"COMP_WORDS=({' '.join(words)}); COMP_CWORD={len(words) - 1}; _shtab_dia; echo ${{COMPREPLY[@]}}"
    script = f'eval "$(dia completion bash)"; {ask}'
    done = subprocess.run(["bash", "-c", script], env=machine.env, capture_output=True, text=True)
    assert sorted(done.stdout.split()) == sorted(offered.split())


@pytest.mark.parametrize(("shell", "opening"), [("zsh", "#compdef dia"), ("fish", "complete -c dia")])
def test_other_shells_get_every_command(machine, shell, opening):
    script = machine.run("completion", shell).stdout
    assert all(word in script for word in (opening, "unclaim", "persona", "idempotency-key"))


@pytest.mark.parametrize(("command", "module"), [("board", "textual")])
def test_a_missing_extra_takes_one_line(machine, command, module):
    def run(*words):
        program = f"import sys; sys.modules['{module}'] = None; import dia_cli.__main__"
        return subprocess.run(
            [sys.executable, "-c", program, *words], env=machine.env, capture_output=True, text=True
        )

    done = run(command)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"dia-collab[{command}]" in line
    assert "pip install" in line
    assert f"'{module}" in line
    assert run("capabilities").returncode == 0


def test_the_reference_page_is_current():
    assert command_reference.PAGE.read_text() == command_reference.page(), "run scripts.command_reference"
