"""Personas and skills in the real hosts."""

import re

import pytest

from tests.hosts.harness.steps import say
from tests.hosts.harness.waiting import marker


def add_persona(world, dsh_app="dsh-headless"):
    """Returns its text, which has braces that dsh would take for a template."""
    folder, text = world.root / "reviewer", marker("persona") + " {{unknown}}"
    world.dia("persona", "create", "reviewer", "--dir", folder)
    agent, package = folder / "agents/reviewer.md", folder / "platform/dsh/reviewer/package.json"
    agent.write_text(f"{agent.read_text()}\n{text}\n")
    package.write_text(package.read_text().replace("dsh-web-app", dsh_app))
    world.dia("persona", "add", folder)
    return text


def first_request(host, *args):
    answer = say()
    host.headless_args = args or type(host).headless_args
    host.run_headless(answer)
    return answer.request


@pytest.mark.parametrize("bare_host", ["opencode1", "opencode2"], indirect=True)
def test_an_opencode_agent(world, bare_host):
    text, usual = add_persona(world), bare_host.headless_args
    assert text in first_request(bare_host, *usual, "--agent", "reviewer").text
    assert text not in first_request(bare_host).text
    world.dia("persona", "default", "reviewer", "--yes")
    assert text in first_request(bare_host).text
    world.dia("persona", "verify")


@pytest.mark.parametrize("bare_host", ["dsh", "dsh01"], indirect=True)
def test_a_dsh_profile(world, bare_host):
    text = add_persona(world)
    selected = first_request(bare_host, "--profile", "reviewer").text
    assert text in selected
    assert "mode: primary" not in selected
    assert text not in first_request(bare_host).text
    world.dia("persona", "verify")
    world.dia("persona", "remove", "reviewer")
    assert not (world.home / ".dsh/profiles/reviewer").exists()


def test_the_skeleton_as_a_web_profile_stays_clean_after_dsh_rewrites_it(world):
    host = world.host("dsh")
    text = add_persona(world, "dsh-web-app")
    patch = world.home / ".dsh/profiles/reviewer/cordis.patch.yml"
    rendered = patch.read_text()
    # The driver always starts the web profile, so this dsh selects the persona in its place.
    program = host.executable.resolve()
    host.executable.unlink()
    host.executable.write_text(f'#!/bin/sh\nshift 2\nexec {program} --profile reviewer "$@"\n')
    host.executable.chmod(0o755)

    assert text in host.open(plan=True).requests[0].text
    assert patch.read_text() != rendered
    world.dia("persona", "verify")
    world.dia("persona", "render", "--check")


def test_each_host_lists_the_skill_once(world, bare_host):
    # With all four enabled, opencode finds a copy in two folders.
    world.dia(
        "collab", "enable", "--yes", *(f"--host={name}" for name in ("opencode", "dsh", "codex", "claude"))
    )
    forms = r"<name>\s?dia-msg|^- `?(?:\w+:)?dia-msg\b|Available skills: dia-msg\."
    listed = re.findall(forms, first_request(bare_host).skills_text, re.MULTILINE)
    assert len(listed) == 1
