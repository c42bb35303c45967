"""Skills and agents with no `dia.json`, and notes, in the real hosts."""

import pytest

from tests.hosts.drivers.base import write_file
from tests.hosts.harness.steps import dia
from tests.hosts.harness.waiting import marker
from tests.hosts.test_personas import add_persona, first_request

pytestmark = pytest.mark.long_list

READ_ONLY = {
    "claude": "name: reviewer\ndescription: Use when: asked\ntools: Read, Grep\nmodel: inherit\ncolor: blue",
    "opencode 1": "name: Reviewer\ndescription: d\nmode: primary\ntools: {write: false, bash: false}",
    "opencode 2": "permissions: [{action: edit, effect: deny}, {action: shell, resource: '*', effect: deny}]",
}
PERSONA_HOSTS = pytest.mark.parametrize("bare_host", ["opencode1", "opencode2", "claude"], indirect=True)


@PERSONA_HOSTS
def test_an_agent_in_any_form_starts_and_keeps_its_limits(world, bare_host, check):
    for form, fields in READ_ONLY.items():
        text = marker("persona")
        write_file(world.root / "reviewer.md", f"---\n{fields}\n---\n{text}\n")
        world.dia("persona", "add", world.root / "reviewer.md")
        with check(form):
            request = first_request(bare_host, *type(bare_host).headless_args, "--agent", "reviewer")
            tools = {tool.lower() for tool in request.tools}
            assert text in request.text
            assert "read" in tools
            assert tools.isdisjoint({"edit", "write", "bash", "shell"})
            assert "permissions" not in request.body


def test_the_skeleton_is_a_claude_code_agent(world):
    host = world.host("claude")
    text = add_persona(world)
    assert text in first_request(host, "-p", "--agent", "reviewer").text
    assert text not in first_request(host).text


def test_each_host_lists_a_published_skill(world, bare_host):
    description = marker("skill")
    write_file(
        world.root / "acme/a/pg/SKILL.md", f"---\nname: postgres\ndescription: {description}\n---\nDo it."
    )
    world.dia("kit", "add", world.root / "acme")
    assert "postgres" in first_request(bare_host).skills_text


def test_an_agent_finds_a_note_through_the_tool(world, host):
    title, secret = marker("title"), marker("secret")
    write_file(world.project / "knowledge/keys.md", f"# {title}\nRotate {secret}.")
    session = host.open()
    session.run(dia("kb", "search", "rotate"))
    assert session.has_heard(title)
    assert not session.has_heard(secret)
