"""Tries a new dia in an environment of its own, and only then installs it over the running one."""

import os
import shutil
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import Distribution
from importlib.util import find_spec
from pathlib import Path

import orjson

import dia
from dia.core.base import times
from dia.core.base.errors import DiaError
from dia.core.base.text import shorten
from dia_install.update.source import ORIGIN_FILE, Offer, Source, refusal, refuse_local_changes, run_git

PIP_SECONDS = 900
TRIAL_SECONDS = 120
KEPT_FOR = 30 * times.DAY
# Each extra, and a module that shows that it is installed.
EXTRAS = {"acp": "acp", "board": "textual", "link": "nats", "notify": "apprise"}
LAST_LINES = 8
_TRACE_HEADING = "Traceback (most recent call last):"
METADATA = "dia_collab-*.dist-info"
UNCHANGED = "The dia that you had is still in place."
# A module that no quick command loads can be broken too.
_IMPORT_ALL = """\
import importlib, pkgutil
for name in ("dia", "dia_adapters", "dia_install", "dia_cli"):
    for each in pkgutil.walk_packages(importlib.import_module(name).__path__, name + "."):
        try:
            each.name.endswith("__main__") or importlib.import_module(each.name)
        except ModuleNotFoundError as error:
            of_extras = ("acp", "pydantic", "textual", "rich", "nats", "nkeys", "nacl", "apprise")
            if error.name.partition(".")[0] not in of_extras:
                raise
"""
_BASICS = [["-c", _IMPORT_ALL], ["-m", "dia_cli", "--version"], ["-m", "dia_cli", "whoami", "--session=a"]]
_DEMO = ["-m", "dia_cli", "demo"]


def _run(what: str, command: Sequence[str | Path], env: Mapping[str, str], seconds: float) -> None:
    try:
        done = subprocess.run(
            command, env=env, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise refusal(f"{what}: {error}", UNCHANGED) from None
    if done.returncode:
        lines = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()
        # pip and a traceback both end with the cause, and say just before that where it lies.
        ending = [f"  {shorten(line, 300)}" for line in lines[-LAST_LINES:] if line != _TRACE_HEADING]
        raise refusal(f"{what} (exit code {done.returncode})", "\n".join([*ending, UNCHANGED]))


def _check(python: Path, runs: Sequence[Sequence[str]], scratch: Path, env: Mapping[str, str]) -> None:
    home = tempfile.mkdtemp(dir=scratch)
    bare = {"HOME": home, "TMPDIR": home, "PATH": env.get("PATH", os.defpath)}
    for arguments in runs:
        _run("the new dia does not work", [python, "-I", *arguments], bare, TRIAL_SECONDS)


def _keep(packages: Sequence[str], metadata: Sequence[Path], kept: Path) -> None:
    """The copy appears whole or not at all, since running processes import from it at once."""
    kept.parent.mkdir(0o700, parents=True, exist_ok=True)
    for old in kept.parent.iterdir():
        if old != kept and time.time() - old.stat().st_mtime > KEPT_FOR:
            shutil.rmtree(old, ignore_errors=True)
    if not kept.exists():
        draft = Path(tempfile.mkdtemp(dir=kept.parent))
        specs = filter(None, map(find_spec, packages))
        folders = [Path(folder) for spec in specs for folder in spec.submodule_search_locations or ()]
        for folder in (*folders, *metadata):
            shutil.copytree(folder, draft / folder.name, dirs_exist_ok=True)
        draft.rename(kept)


def _restore(kept: Path, site_folder: Path) -> None:
    for folder in (*site_folder.glob(METADATA), *(site_folder / each.name for each in kept.iterdir())):
        shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(kept, site_folder, dirs_exist_ok=True)


class Swap:
    def __init__(self, scratch: Path, env: Mapping[str, str], progress: Callable[[str], None]) -> None:
        self._scratch, self._env, self._progress = scratch, env, progress
        self._trial = scratch / "trial/bin/python"
        # Some installers leave pip out of the environments that they make.
        self._has_pip = find_spec("pip") is not None
        wanted = [extra for extra, module in EXTRAS.items() if find_spec(module)]
        self._extras = f"[{','.join(wanted)}]" if wanted else ""

    def _pip(self, what: str, python: str | Path, *arguments: str | Path) -> None:
        own = sys.executable if self._has_pip else self._trial
        target = [] if python == own else ["--python", python]
        quiet = ("--quiet", "--disable-pip-version-check", "--no-input")
        _run(what, [own, "-m", "pip", *target, *quiet, *arguments], self._env, PIP_SECONDS)

    def _demo(self) -> list[list[str]]:
        """A demo that fails with the old dia too says nothing about the new one."""
        with suppress(DiaError):
            _check(Path(sys.executable), [_DEMO], self._scratch, self._env)
            return [_DEMO]
        return []

    def tried(self, offer: Offer) -> Path:
        """A wheel of the offer that has been seen to work."""
        self._progress(f"Building and trying {offer.commit[:8]}…")
        venv: list[str | Path] = [sys.executable, "-I", "-m", "venv", self._trial.parents[1]]
        _run(
            "no environment could be made",
            [*venv, "--without-pip"] if self._has_pip else venv,
            self._env,
            300,
        )
        builder = sys.executable if self._has_pip else self._trial
        self._pip(
            "the new dia cannot be built", builder, "wheel", "--no-deps", "-w", self._scratch, offer.tree
        )
        if not (wheel := next(self._scratch.glob("dia_collab-*.whl"), None)):
            raise refusal("the source no longer holds dia", UNCHANGED)
        self._pip("the new dia cannot be installed", self._trial, "install", "--no-compile", wheel)
        _check(self._trial, [*_BASICS, *self._demo()], self._scratch, self._env)
        return wheel

    def _install(self, *arguments: str | Path) -> None:
        is_users_own = sys.prefix == sys.base_prefix and __file__.startswith(site.getusersitepackages())
        self._pip("pip failed", sys.executable, "install", *(["--user"] if is_users_own else []), *arguments)

    def install(
        self, source: Source, offer: Offer, distribution: Distribution, packages: Sequence[str], kept: Path
    ) -> None:
        wheel, checkout = self.tried(offer), source.checkout
        refuse_local_changes(source)
        site_folder = Path(str(distribution.locate_file("")))
        _keep(packages, list(site_folder.glob(METADATA)), kept)
        if source.is_editable:
            # Its files may stay the same ones, and processes that start from now on must not use the copy.
            os.utime(dia.__file__)
        head = run_git(checkout, "rev-parse", "HEAD").text if checkout else ""
        self._progress("Installing it…")
        try:
            if checkout:
                run_git(checkout, "fetch", "-q", "--", str(offer.tree), "HEAD")
                run_git(checkout, "merge", "-q", "--ff-only", offer.commit)
            if source.is_editable:
                self._install("--editable", f"{checkout}{self._extras}")
            else:
                # The first brings new libraries. pip replaces an equal version number only by force.
                self._install(f"{wheel}{self._extras}")
                self._install("--force-reinstall", "--no-deps", wheel)
                for metadata in site_folder.glob(METADATA):
                    (metadata / ORIGIN_FILE).write_bytes(orjson.dumps(source.record_at(offer.commit)))
            if sys.prefix != sys.base_prefix:
                _check(Path(sys.executable), _BASICS, self._scratch, self._env)
        except BaseException:
            if not source.is_editable:
                _restore(kept, site_folder)
            if checkout:
                with suppress(DiaError):
                    run_git(checkout, "reset", "-q", "--keep", head)
            raise
