"""The commands that the docs show are run, and print what the docs say."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ID = r"\b(?:m-[0-9a-z]{8}(?=-\d)|[ct]-[0-9a-f]{10})"


def examples(page):
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
        for example in re.split(r"(?m)^\$ ", block)[1:]:
            yield example.split("\n", 1)


def pattern(shown):
    """`…` stands for anything, and ids and ages differ from run to run."""
    parts = re.split(rf"({ID}|…|\b\d+s(?= ago))", shown.strip())
    wild = [f"({ID})" if part[0] in "mct" else ".*" for part in parts[1::2]]
    return "".join(re.escape(text) + gap for text, gap in zip(parts[::2], [*wild, ""], strict=True))


@pytest.mark.parametrize("page", [page for page in PAGES if list(examples(page))], ids=lambda page: page.name)
def test_examples_print_what_is_shown(machine, page):
    author = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    options = {"cwd": machine.project, "env": machine.env | author, "encoding": "utf-8", "check": True}
    subprocess.run(["git", "init", "-q", "-b", "main"], **options)
    real_ids = {}
    for command, shown in examples(page):
        typed = re.sub(ID, lambda match: real_ids[match[0]], command)
        printed = subprocess.run(
            ["sh", "-c", typed], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
        )
        match = re.fullmatch(pattern(shown), printed.stdout.strip(), re.DOTALL)
        assert match, f"$ {command}\n{printed.stdout}"
        for shown_id, real_id in zip(re.findall(ID, shown), match.groups(), strict=True):
            assert real_ids.setdefault(shown_id, real_id) == real_id


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
