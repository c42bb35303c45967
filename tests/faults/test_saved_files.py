"""Files as editors and other systems save them."""

import shutil

import orjson
import pytest

from dia.core.mail.envelope import BODY_LIMIT
from dia.core.store import config
from tests.support import FIXTURES

BODY = "Café, naïve, 中文\nsecond line\n"
SEND = ("out", "--to", "@human", "--subject", "Résumé", "--body-file")
SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: text.replace("\n", "\n \n").encode(),
}
as_saved = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


@as_saved
def test_a_body_is_kept_as_it_is_but_for_a_bom(machine, save):
    (machine.project / "my notes é.md").write_bytes(save(BODY))
    assert machine.json("api", *SEND, "my notes é.md")["body"] == save(BODY).decode("utf-8-sig")
    assert "> Café, naïve, 中文\n> " in machine.text("human", "in")


def test_a_bom_does_not_count_against_the_limit(machine):
    (machine.project / "full").write_text("x" * BODY_LIMIT, "utf-8-sig")
    assert machine.json("api", *SEND, "full")["body_bytes"] == BODY_LIMIT


@pytest.mark.parametrize(
    ("data", "code"),
    [
        ("Café".encode("cp1252"), "E_ENCODING"),
        (BODY.encode("utf-16"), "E_ENCODING"),
        (BODY.encode("gb18030"), "E_ENCODING"),
        (b"", "E_USAGE"),
        (" \r\n".encode("utf-8-sig"), "E_USAGE"),
    ],
)
def test_a_body_that_cannot_be_sent_says_why(machine, data, code):
    (machine.project / "body").write_bytes(data)
    assert machine.outcome("api", *SEND, "body") == code


@pytest.mark.parametrize("path", ["missing.md", "."])
def test_a_body_file_that_cannot_be_read_is_named(machine, path):
    assert str(machine.refusal("api", *SEND, path)).startswith(f"E_BODY_FILE: cannot read {path}")


def test_a_c_locale_changes_nothing(machine):
    (machine.project / "é 文.md").write_bytes(BODY.encode())
    env = {"LC_ALL": "C", "DIA_ROOT": str(machine.home / "my störe")}
    machine.run(*SEND, "é 文.md", "--session", "api", env=env)
    (sent,) = orjson.loads(machine.run("in", "--json", "--session", "human", env=env).stdout)
    assert (sent["subject"], sent["body"]) == ("Résumé", BODY)


def test_an_argument_that_is_not_utf8_is_refused(machine):
    assert machine.run("task", "add", b"caf\xe9").stderr.startswith("E_ENCODING")


@as_saved
def test_a_ledger_reads_the_same_and_can_be_added_to(machine, save):
    ledger = machine.root / "tasks/ledger.jsonl"
    ledger.parent.mkdir(parents=True)
    shutil.copy(FIXTURES / "ledger.jsonl", ledger)
    clean = machine.json(None, "task", "list", "--all")
    ledger.write_bytes(save(ledger.read_text("utf-8")))
    added = machine.json(None, "task", "add", "More")
    del added["told"]
    assert {task["id"]: task for task in machine.json(None, "task", "list", "--all")} == {
        task["id"]: task for task in (*clean, added)
    }
    assert machine.notes == []


@as_saved
def test_a_config_reads_the_same(machine, save):
    (machine.root / "collab").mkdir(parents=True)
    (machine.root / "collab/config.json").write_bytes(save('{\n  "max_hops": 7\n}\n'))
    assert config.load(machine.store)["max_hops"] == 7


@as_saved
def test_v1_mail_reads_the_same(machine, save):
    shutil.copytree(FIXTURES / "legacy", machine.root)
    for path in machine.root.rglob("*.json"):
        path.write_bytes(save(path.read_text("utf-8")))
    assert machine.json(None, "msg", "migrate")["copied"] == 4
