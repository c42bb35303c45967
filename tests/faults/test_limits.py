import orjson
import pytest

from dia.core.mail.envelope import BODY_LIMIT
from dia.core.work import journal
from tests.faults import capped
from tests.support import contents

SEND = ("out", "--to", "web", "--subject", "S")


def lines(size):
    text = "中" * size
    return {
        "subject": ("out", "--to", "web", "--subject", text, "Hi"),
        "key": (*SEND, "Hi", "--idempotency-key", text),
        "ref": (*SEND, "Hi", "--ref", f"path={text}"),
        "name": ("whoami", "--name", text),
        "reason": ("claim", "a", "--reason", text),
        "title": ("task", "add", text),
        "judge": ("task", "add", "Work", "--judge", text),
        "role": ("task", "add", "Work", "--role", text),
    }


@pytest.mark.parametrize("field", lines(1))
def test_a_one_line_field_takes_300_characters(busy, field):
    before = contents(busy.root)
    assert busy.outcome("api", *lines(301)[field]) == "E_TOO_LARGE"
    assert contents(busy.root).keys() == before.keys()
    assert busy.json("api", *lines(300)[field])


@pytest.mark.parametrize(
    "words",
    [
        (*SEND, "中" * (BODY_LIMIT // 3 + 1)),
        ("out", "--subject", "S", "Hi", "--force", *(f"--to=s{number}" for number in range(501))),
        ("ack", "m-00000000-1", "--note", "x" * 301),
        ("ack", *["m-00000000-1"] * 5000),
        ("claim", "x" * 1001),
        ("claim", *map(str, range(501))),
        ("task", "add", "Work", "--touches", ",".join(map(str, range(501)))),
        ("task", "done", "t-1", "--evidence", "x" * 4001),
    ],
    ids=["body", "recipients", "note", "arguments", "path", "paths", "links", "evidence"],
)
def test_past_a_limit_nothing_changes(busy, words):
    before = contents(busy.root)
    assert busy.outcome("api", *words) == "E_TOO_LARGE"
    assert contents(busy.root).keys() == before.keys()


def test_a_send_to_500_recipients_works_and_can_be_retried(busy):
    words = ("out", "--subject", "S", "Hi", "--force", *(f"--to={number:0128}" for number in range(500)))
    assert [sent["repeat"] for sent in busy.json("api", *words)] == [False] * 500
    assert [sent["repeat"] for sent in busy.json("api", *words)] == [True] * 500


@pytest.mark.parametrize("source", ["/dev/zero", "-"])
def test_an_endless_body_is_refused_under_a_memory_cap(busy, source):
    with open("/dev/zero", "rb") as endless:
        done = capped.run(busy, *SEND, "--body-file", source, "--session", "api", stdin=endless)
    assert (done.returncode, done.stderr.partition(b":")[0]) == (1, b"E_TOO_LARGE")


def test_a_protocol_line_larger_than_memory_is_refused_and_the_next_is_served(busy, tmp_path):
    with (tmp_path / "requests").open("w+b") as requests:
        requests.seek((capped.MEGABYTES + 100) << 20)
        requests.write(b'\n{"request_id": "next", "command": "tool"}\n')
        requests.seek(0)
        refused, served = map(
            orjson.loads, capped.run(busy, "serve", "--stdio", stdin=requests).stdout.splitlines()
        )
    assert (refused["error"]["code"], served["request_id"], served["ok"]) == ("E_TOO_LARGE", "next", True)


def test_a_log_is_never_written_past_what_can_be_read(machine, monkeypatch):
    monkeypatch.setattr(journal, "LOG_LIMIT", 5000)
    monkeypatch.setattr(journal, "MANY_LINES", 5)
    machine.json("a", "claim", "kept")
    while (outcome := machine.outcome("a", "claim", "renewed")) != "E_TOO_LARGE":
        assert not str(outcome).startswith("E_")
    assert [claim["path"] for claim in machine.json("a", "claims", "--all")] == ["kept", "renewed"]
    assert machine.json(None, "gc")["claim_events"] > 5
    machine.json("a", "claim", "more")
    assert len(machine.json("a", "claims")) == 3
