import orjson
import pytest

from tests.support import contents, ids

EVENT = {"ts", "event", "id", "path", "scope", "holder", "reason", "created_at", "expires_at"}


def log(machine):
    return [orjson.loads(line) for line in (machine.root / "collab/claims.jsonl").read_bytes().splitlines()]


def holders(machine, *words):
    return sorted(claim["holder"] for claim in machine.json(None, "claims", *words))


def meet(machine, first, second):
    machine.json("api", "claim", "src/a.py", cwd=first)
    return bool(machine.json("web", "claim", "src/a.py", cwd=second)["overlaps"])


def test_an_overlap_warns_exits_0_and_tells_the_holder_without_waking(peers):
    peers.repository(peers.project)
    peers.json("api", "claim", "a.py", "--reason", "renaming")
    done = peers.run("claim", "a.py", "--session", "web")
    assert done.returncode == 0
    assert '⚠ overlap: a.py is claimed by api on main, for "renaming", expires in 4h' in done.stdout
    assert [(event["holder"], event.keys() >= EVENT) for event in log(peers)] == [
        ("api", True),
        ("web", True),
    ]
    peers.json("web", "claim", "a.py")
    assert [(told["wake"], told["body"].startswith("web claimed a.py")) for told in peers.notices("api")] == [
        (False, True)
    ]


def test_a_claim_expires_and_claiming_again_renews_it(peers):
    (first,) = peers.json("api", "claim", "a", "--ttl", "1m", "--reason", "why")["claims"]
    peers.json("web", "claim", "b", "--ttl", "1s")
    (again,) = peers.json("api", "claim", "a")["claims"]
    assert (again["id"], again["reason"]) == (first["id"], "why")
    peers.seconds_ahead = 120
    assert (holders(peers), holders(peers, "--all")) == (["api"], ["api", "web"])


def test_unclaim_is_immediate_by_path_or_id(peers):
    made = ids(peers.json("api", "claim", "a", "b")["claims"])
    assert ids(peers.json("api", "unclaim", "./a", made[1])) == made
    assert holders(peers) == []
    assert log(peers)[-1].items() >= {"event": "release", "id": made[1], "holder": "api"}.items()
    assert peers.outcome("api", "unclaim", "a") == "E_NOT_FOUND"


def test_anothers_claim_is_released_by_force_once_expired_or_its_holder_ended(peers):
    peers.json("api", "claim", "short", "--ttl", "1m")
    peers.json("api", "claim", "long")
    assert peers.outcome("web", "unclaim", "long", "--force") == "E_CLAIM_OWNER"
    peers.seconds_ahead = 120
    assert len(peers.json("web", "unclaim", "short", "--force")) == 1
    peers.end("api")
    assert peers.json(None, "claims")[0]["holder_ended"]
    assert peers.outcome("web", "unclaim", "long") == "E_CLAIM_OWNER"
    peers.json("web", "unclaim", "long", "--force")
    assert holders(peers, "--all") == []


def test_the_person_releases_any_claim_and_the_holder_is_told(peers):
    peers.json("api", "claim", "a")
    peers.json("human", "unclaim", "a")
    assert (holders(peers), len(peers.notices("api"))) == ([], 1)


def test_force_takes_over_from_ended_holders_only(peers):
    for holder in ("api", "docs"):
        peers.json(holder, "claim", "a")
    peers.end("api")
    assert [other["holder"] for other in peers.json("web", "claim", "a", "--force")["overlaps"]] == ["docs"]
    assert holders(peers) == ["docs", "web"]


def test_twenty_racing_claims_lose_and_tear_no_line(machine):
    results = machine.race([[(f"s{number}", "claim", "a.py")] for number in range(20)])
    assert len({event["holder"] for event in log(machine)}) == len(log(machine)) == 20
    assert sorted(len(result["overlaps"]) for (result,) in results) == list(range(20))


def test_a_path_is_relative_to_the_root_however_it_was_typed(peers, tmp_path):
    root = peers.repository(peers.project)
    (root / "src").mkdir()
    (tmp_path / "link").symlink_to(root)
    typed = ["a.py", "../src/./a.py", str(root / "src/a.py"), str(tmp_path / "link/src/a.py")]
    assert [c["path"] for c in peers.json("api", "claim", *typed, cwd=root / "src")["claims"]] == ["src/a.py"]


@pytest.mark.parametrize("path", ["..", "../other", "/etc/hosts", "out/a.py", "a/../../b"])
def test_a_path_that_leaves_the_repository_is_refused(peers, tmp_path, path):
    (peers.project / "out").symlink_to(tmp_path)
    assert peers.outcome("api", "claim", "fine", path) == "E_CLAIM_PATH"
    assert holders(peers) == []


@pytest.mark.parametrize("origin", [None, "git@example.invalid:acme/app.git"])
def test_claims_meet_across_worktrees(peers, tmp_path, origin):
    peers.repository(peers.project, origin)
    peers.git("worktree", "add", tmp_path / "second")
    assert meet(peers, peers.project, tmp_path / "second")


def test_claims_meet_across_ssh_and_https_and_no_token_is_stored(peers, tmp_path):
    ssh = peers.repository(tmp_path / "one", "ssh://git@example.invalid:2222/acme/app.git")
    https = peers.repository(tmp_path / "two")
    peers.git("remote", "add", "upstream", "https://user:s3cret@example.invalid/acme/app", cwd=https)
    assert meet(peers, ssh, https)
    assert not [name for name, data in contents(peers.root).items() if b"s3cret" in data]


@pytest.mark.parametrize("in_git", [True, False])
def test_unrelated_folders_of_one_name_do_not_meet(peers, tmp_path, in_git):
    folders = [tmp_path / parent / "app" for parent in ("one", "two")]
    for folder in folders:
        peers.repository(folder) if in_git else folder.mkdir(parents=True)
    assert not meet(peers, *folders)
    assert len(peers.json(None, "claims", cwd=folders[0])) == 1
    assert [claim["scope"][:10] for claim in peers.json(None, "claims", "--all")] == ["local:app-"] * 2


def test_claims_lists_those_that_cover_a_path(peers):
    for holder, path in {"api": "src/", "web": "**/*.css", "docs": "src/ab"}.items():
        peers.json(holder, "claim", path)
    assert holders(peers, "src/a/site.css") == ["api", "web"]
    assert holders(peers, "README.md") == []
    assert [claim["path"] for claim in peers.json("web", "claims", "--mine")] == ["**/*.css"]


def test_staged_claims_warn_in_a_pre_commit_hook_and_the_commit_goes_through(peers):
    root = peers.repository(peers.project)
    hook = root / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\ndia claims --staged || true\n")
    hook.chmod(0o755)
    peers.json("api", "claim", "中 文.py", "--reason", "renaming")

    def commit(name):
        (root / name).write_text("changed")
        peers.git("add", name)
        return peers.git("commit", "-m", "Change").stderr

    assert commit("other.py") == ""
    assert commit("中 文.py").startswith("⚠ 中 文.py is claimed by api")
    assert peers.git("rev-list", "--count", "HEAD").stdout == "3\n"
    (root / "中 文.py").write_text("changed again, and never added")
    assert peers.git("commit", "-am", "All").stderr.startswith("⚠ 中 文.py is claimed")


def test_unclaim_all_releases_only_ones_own_in_every_repository(peers, tmp_path):
    peers.json("api", "claim", "a", "b")
    peers.json("api", "claim", "c", cwd=peers.repository(tmp_path / "other"))
    peers.json("web", "claim", "a")
    assert {peers.outcome("api", "unclaim", *words) for words in ([], ["a", "--all"])} == {"E_USAGE"}
    assert sorted(claim["path"] for claim in peers.json("api", "unclaim", "--all")) == ["a", "b", "c"]
    assert holders(peers, "--all") == ["web"]
    assert peers.text("api", "unclaim", "--all") == "You hold no claims."


def test_many_paths_at_once_meet_what_each_meets_alone(peers):
    many = [f"src/{number}.py" for number in range(30)]
    assert peers.json("web", "claim", *many)["overlaps"] == []
    peers.json("api", "claim", "src/1?.py", "src/7.py", "**/2.py", "**/*.js", "src/70.py", "lib")
    met = peers.json("web", "claim", *many)["overlaps"]
    assert sorted(claim["path"] for claim in met) == ["**/2.py", "src/1?.py", "src/7.py"]
