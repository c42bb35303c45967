"""Editing users' configs by key, in the many ways that people write them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dia_adapters.setup.needs import Item, Key
from dia_install import configs
from dia_install.configs import Uneditable
from tests.install.scratch import write

JSON = {
    "empty": "",
    "braces": "{}",
    "spaced braces": "{ \n}\n",
    "one line": '{"model":"m","allow":{"list":["x"]}}',
    "tabs": '{\n\t"model": "m",\n\t"allow": {\n\t\t"list": []\n\t}\n}\n',
    "comments": '// mine\n{\n  /* a, } */ "url": "http://a//b", // why\n  "model": "é" // last\n}\n',
    "only a comment inside": "{\n  // nothing yet\n}\n",
    "only a comment": "// nothing yet",
    "trailing commas": '{\n  "allow": {\n    "list": [\n      "x",\n    ],\n  },\n}\n',
    "a value to replace": '{\n    "delay":   60, // slow\n    "model": "m"\n}\n',
    "a name twice": '{"allow": 1, "allow": {"list": []}}',
}
TOML = {
    "empty": "",
    "no last newline": 'model = "m"',
    "comments": '# mine\nmodel = "é" # why\n\n# about tui\n[tui]\nwide = true\n\n# the end\n',
    "a table first": "[tui]\nwide = true\n",
    "its table": '[allow]\nlist = [\n  "x", # why\n]\n\n[tui]\nwide = true\n',
    "its table without the list": "[allow]\nother = 1\n\n[tui]\nwide = true\n",
    "dotted": 'allow.list = ["x"]\nplugins.other.enabled = true\n',
    "inline": 'allow = {list = ["x"]}\nplugins = {other = {enabled = true}}\n',
    "out of order": '[plugins.a]\nenabled = true\n[tui]\nwide = true\n[plugins."b@c"]\nenabled = false\n',
    "a value to replace": "delay = 60 # slow\nwhen = 2024-01-01T10:00:00Z\n",
    "arrays of tables": '[[hooks.Stop]]\ncommand = "other"\n',
}
YAML_TABLES = {
    "empty": "",
    "nested": "# mine\nmodel: é # why\nallow:\n    list:\n    - x\n    other: 1\nlast: 2\n",
    "flow": "allow: {list: [x]}\nplugins: {}\n",
    "a value to replace": "delay: 60 # slow\n",
}
YAML_LISTS = {
    "empty": "",
    "brackets": "# Your patch layer\n[]\n",
    "brackets and a comment": "[] # nothing yet",
    "tags": "- id: tools\n  config:\n    mode: !!js process.env.MODE # why\n\n# the end\n",
    "indented": "---\n  -   id: a\n      text: |\n        # not a comment\n...\n",
    "no last newline": "- id: a",
    "flow": "[{id: a}]\n",
    "anchors": "- &a {id: a}\n- *a\n",
}
SAVED_AS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "mixed": lambda text: text.replace("\n", "\r\n", 1),
}
SAMPLES = [
    pytest.param(name, text, id=f"{name}-{label}")
    for name, samples in {
        "a.json": JSON,
        "a.toml": TOML,
        "a.yaml": YAML_TABLES,
        "list.yml": YAML_LISTS,
    }.items()
    for label, text in samples.items()
]
ROW = {"insert": [{"id": "dia", "name": "/Zoë's home/dia: #1.mjs", "config": {"bridge": ["dia", "serve"]}}]}


def needs_for(path):
    if path.name == "list.yml":
        return [Item(path, (), ROW)]
    return [
        Key(path, ("delay",), 0),
        Key(path, ("plugins", "dia@local"), {"enabled": True, "source": "/Zoë's home"}),
        Item(path, ("allow", "list"), "Bash(dia in *)"),
        Item(path, ("allow", "list"), "Bash(dia out *)"),
    ]


def text_of(path):
    return path.read_bytes().decode()


def data_of(path):
    return configs.parse(path, text_of(path))


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize(("name", "text"), SAMPLES)
def test_an_untouched_config_comes_back_byte_for_byte(machine, name, text, saved_as):
    path = write(machine.home / name, SAVED_AS[saved_as](text))
    before = machine.snapshot()
    machine.install(*needs_for(path))

    for need in needs_for(path):
        found = configs.lookup(data_of(path), need.key)
        assert need.value in found if isinstance(need, Item) else need.value == found
    if saved_as == "crlf" and "\n" in text:
        assert "\n" not in text_of(path).replace("\r\n", "")
    installed = machine.snapshot()
    assert machine.install(*needs_for(path)).steps == []
    assert machine.snapshot() == installed

    machine.undo()
    assert machine.snapshot() == before


@pytest.mark.parametrize("saved_as", ["plain", "crlf"])
@pytest.mark.parametrize(("name", "text"), SAMPLES)
def test_an_edit_in_between_survives(machine, name, text, saved_as):
    path = write(machine.home / name, SAVED_AS[saved_as](text))
    data = data_of(path)
    machine.install(*needs_for(path))
    note = SAVED_AS[saved_as]("\n// note\n" if name == "a.json" else "\n# note\n")
    write(path, text_of(path) + note)

    machine.undo()
    assert (data_of(path) or None) == (data or None)
    for comment in ("note", "mine", "why", "slow", "last", "the end", "nothing yet"):
        assert (comment in text_of(path)) == (comment in text + note)
    assert "dia" not in text_of(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("a.json", JSON[label]) for label in ("one line", "tabs", "comments", "trailing commas")),
        *(("a.toml", TOML[label]) for label in ("comments", "a table first", "its table", "out of order")),
        ("a.yaml", YAML_TABLES["nested"]),
        ("list.yml", YAML_LISTS["tags"]),
    ],
)
def test_undoing_by_key_leaves_the_layout_as_it_was(machine, name, text):
    path = write(machine.home / name, text)
    machine.install(*needs_for(path))
    write(path, "\n" + text_of(path))
    machine.undo()
    assert text_of(path) == "\n" + text


def test_additions_follow_the_files_own_style(machine):
    path = write(machine.home / "a.jsonc", '{\n\t"model": "m" // why\n}\n')
    machine.install(Item(path, ("allow",), "é"))
    assert text_of(path) == '{\n\t"model": "m", // why\n\t"allow": [\n\t\t"é"\n\t]\n}\n'


def test_what_a_host_adds_to_dias_table_stays(machine):
    path = machine.home / "a.toml"
    machine.install(*needs_for(path))
    write(path, text_of(path).replace("enabled = true", "enabled = true\nseen = 1") + "[tui]\nwide = true\n")
    machine.undo()
    assert data_of(path) == {"plugins": {"dia@local": {"seen": 1}}, "tui": {"wide": True}}


def test_a_config_that_dia_made_goes_even_after_a_host_reformatted_it(machine):
    path = machine.home / "host/a.json"
    machine.install(*needs_for(path))
    write(path, json.dumps(data_of(path), sort_keys=True))
    machine.undo()
    assert machine.snapshot() == {}


@pytest.mark.parametrize("text", [None, "# only a comment\n", "# a comment\n[]\n"])
def test_a_yaml_list_is_never_left_as_comments_alone(machine, text):
    path = machine.home / "list.yml"
    if text:
        write(path, text)
    machine.install(*needs_for(path))
    assert data_of(path) == [ROW]
    if not text:
        write(path, text_of(path) + "# note\n")
    machine.undo()
    assert data_of(path) == []


def test_what_the_user_already_had_stays_theirs(machine):
    path = write(machine.home / "a.json", '{"delay": 0, "allow": {"list": ["Bash(dia in *)"]}}')
    machine.install(*needs_for(path))
    assert data_of(path)["allow"]["list"] == ["Bash(dia in *)", "Bash(dia out *)"]
    write(path, json.dumps(data_of(path), indent=1))
    machine.undo()
    assert data_of(path) == {"delay": 0, "allow": {"list": ["Bash(dia in *)"]}}


def test_a_key_that_the_user_changed_is_kept_until_forced(machine):
    path = write(machine.home / "a.toml", "delay = 60\n")
    machine.install(Key(path, ("delay",), 0))
    write(path, "delay = 5\n")
    assert "Kept your value of delay" in machine.install(Key(path, ("delay",), 0)).notes[0]
    assert text_of(path) == "delay = 5\n"
    machine.install(Key(path, ("delay",), 0), force=True)
    assert text_of(path) == "delay = 0\n"
    machine.undo()
    assert text_of(path) == "delay = 5\n"


def test_a_changed_need_replaces_the_earlier_one(machine):
    path = write(machine.home / "a.toml", "delay = 60")
    machine.install(Key(path, ("delay",), 0), Item(path, ("roots",), "/old"))
    machine.install(Key(path, ("delay",), 1), Item(path, ("roots",), "/new"))
    assert data_of(path) == {"delay": 1, "roots": ["/new"]}
    machine.undo()
    assert text_of(path) == "delay = 60"


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_two_owners_share_a_config(machine, order):
    path = write(machine.home / "a.json", "{ }")
    for owner in "ab":
        machine.install(Item(path, ("list",), owner), Item(path, ("list",), "both"), owner=owner)
    machine.undo(order[0])
    assert sorted(data_of(path)["list"]) == [order[1], "both"]
    machine.undo(order[1])
    assert text_of(path) == "{ }"


@pytest.mark.parametrize("exists", [True, False])
def test_a_symlink_and_a_mode_survive(machine, exists):
    target = machine.home / "dotfiles/settings"
    target.parent.mkdir()
    if exists:
        write(target, '{"model": "m"}').chmod(0o640)
    path = machine.home / "a.json"
    path.symlink_to("dotfiles/settings")
    before = machine.snapshot()
    machine.install(*needs_for(path))
    assert path.is_symlink()
    assert target.stat().st_mode & 0o777 == (0o640 if exists else 0o600)
    machine.undo()
    assert machine.snapshot() == before


def test_the_receipt_holds_no_copy_of_a_secret(machine):
    path = write(machine.home / "a.json", '{"apiKey": "hunter2"}')
    machine.install(*needs_for(path))
    assert "hunter2" not in (machine.data / "dia.lock").read_text()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", '{"a": 1\n "b": 2}', "line 2"),
        ("a.json", '{"a": 1} }', "Extra data"),
        ("a.json", "{/* open", "does not parse"),
        ("a.json", "[" * 5000, "does not parse"),
        ("a.json", "[]", "no table at the top"),
        ("a.json", '{"allow": "ask"}', "no table at allow"),
        ("a.json", '{"allow": {"list": {}}}', "no list at allow.list"),
        ("a.json", "{}".encode("utf-16"), "not UTF-8"),
        ("a.toml", "a = \n", "line 1"),
        ("list.yml", "[]\n- id: hunter2\n", "line 2"),
        ("list.yml", "- !!bool maybe\n", "YAML forbids"),
        ("list.yml", "- id: hunter2\n  id: hunter2\n", "duplicate key"),
        ("list.yml", "- a:\n\tb: 1\n", "cannot start any token at line 2"),
        ("list.yml", "id: a\n", "no list at the top"),
    ],
)
def test_a_config_that_cannot_be_edited_is_named_with_the_cause(machine, name, content, cause):
    path = write(machine.home / name, content)
    with pytest.raises(Uneditable, match=cause) as refusal:
        machine.install(*needs_for(path))
    assert str(path) in refusal.value.message
    assert "hunter2" not in refusal.value.message


NAMES = st.text('ab é"\\/#', max_size=3)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | NAMES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(NAMES, VALUES, max_size=4), NAMES, VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_json_edits_agree_with_a_plain_dictionary(data, name, value, indent):
    path = Path("a.json")
    text = configs.put(path, json.dumps(data, indent=indent), [name], value)
    expected = data | {name: value}
    for key in list(expected):
        assert json.loads(text) == expected
        text = configs.delete(path, text, [key])
        del expected[key]
    assert json.loads(text) == {}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from([".json", ".toml", ".yml"]), st.text('{}[]",:=-#/*&!?|a1. \n\r\t', max_size=14))
def test_any_text_is_edited_or_refused(suffix, text):
    path = Path("a" + suffix)
    for key in ([], ["a"]):
        try:
            edited = configs.append(path, text, key, "x")
        except Uneditable as refusal:
            assert refusal.message.startswith(path.name)
        else:
            assert configs.lookup(configs.parse(path, edited), key)[-1] == "x"
