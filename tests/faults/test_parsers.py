"""Whatever a person hands to dia is read, or refused with a cause."""

from contextlib import suppress

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dia.core.base.errors import DiaError
from dia.core.work import exports
from dia.link import keys
from dia.notes import note
from dia_cli.agents import specs
from dia_cli.link import given as link_input
from dia_install import dependencies
from tests.faults.effort import effort
from tests.faults.values import altered, texts

WAY = {"package": "helper@1.2.3", "args": ["--acp"], "env": {"KEY": "value"}}
BINARY = {"linux-x86_64": {"archive": "https://example.invalid/a.zip", "cmd": "./a", "args": ["acp"]}}
SPECS = [
    {"agent_servers": {"Helper": {"command": "npx", "args": ["helper@1.2.3"], "env": {"KEY": "value"}}}},
    {"id": "helper", "name": "Helper", "version": "1.2.3", "license": "MIT", "distribution": {"npx": WAY}},
    {"id": "helper", "distribution": {"binary": BINARY}},
]
BEAD = {"id": "b-1", "title": "T", "description": "D", "status": "open", "priority": 1, "issue_type": "task"}
EXPORTS = [
    BEAD | {"dependencies": [{"issue_id": "b-1", "depends_on_id": "b-2", "type": "blocks"}], "labels": ["a"]},
    [{"number": 1, "title": "T", "body": "D", "state": "OPEN", "labels": [{"name": "P1"}], "url": "u"}],
]
NOTE = (
    "---\nid: a\ntitle: 'A: b'\ntags: [x, y]\nreview_by: 2027-01-01\n---\n# A\n[b](b.md) [[c]]\n```\nx\n```\n"
)
PUNCTUATION = st.text(":-[]{}\"'#&*!|>%@`\\=/, \n\t\0", max_size=4)


def spliced(data, text):
    start = data.draw(st.integers(0, len(text)))
    return text[:start] + data.draw(texts | PUNCTUATION) + text[start + data.draw(st.integers(0, 8)) :]


def mangled(data, samples):
    sample = data.draw(st.sampled_from(samples))
    if isinstance(sample, str):
        return spliced(data, sample)
    if data.draw(st.booleans()):
        return spliced(data, orjson.dumps(sample).decode())
    return orjson.dumps(altered(data, sample)).decode()


def read_dependencies(text, folder):
    (folder / "docs").mkdir(exist_ok=True)
    (folder / "docs/deps.jsonl").write_text(text)
    return [(each.role, each.is_essential, each.verified) for each in dependencies.read(folder)[0].values()]


CARD = keys.card("laptop", keys.new_login(), keys.new_secret())
PARSERS = {
    "spec": ([*SPECS, 'KEY=value npx -y "a b@1.0.0"'], lambda text, _: specs.offer(specs.parse(text))),
    "export": (EXPORTS, lambda text, _: str(exports.parse(text, 1.8e9))),
    "note": ([NOTE], lambda text, _: str(note.parse("a.md", text.encode()))),
    "card": ([CARD], lambda text, _: keys.read_card(text)),
    "hub": (["tls://hub.example.org:4222,[::1]"], lambda text, _: link_input.urls([text])),
    "dependency": ([{"id": "git", "role": "optional", "verified_at": "2027-01-01"}], read_dependencies),
}


@pytest.mark.parametrize(("samples", "parse"), PARSERS.values(), ids=PARSERS)
@effort(300)
@given(data=st.data())
def test_the_outcome_is_a_result_or_a_refusal(tmp_path, samples, parse, data):
    with suppress(DiaError):
        assert orjson.dumps(parse(mangled(data, samples), tmp_path))
