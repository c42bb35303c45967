"""Checks of the store and of the machine that dia runs on."""

import os
import pwd
import re
import shlex
import shutil
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dia.core.base.errors import DiaError
from dia.core.base.text import plural, shorten
from dia.core.store import config
from dia.core.store.store import Store
from dia.core.upkeep import audit
from dia.live.probe import round_trip
from dia_adapters.setup.needs import Finding, Places
from dia_install import hosts, programs
from dia_install.collab import logs
from dia_install.doctor.model import Check

LOGIN_SECONDS = 10
NEARLY_ALL = 0.9
RECENT = timedelta(days=1)
RAISE_LIMITS = (
    "Close programs that watch many files, or run: "
    "sudo sysctl fs.inotify.max_user_watches=1048576 fs.inotify.max_user_instances=1024"
)


def _misplaced_folders(root: Path) -> list[Finding]:
    """dia renames files between the store's folders, so all must be its own, and on one file system."""
    folders = [
        path for depth in ("*", "*/*", "*/*/*") for path in root.glob(f"{depth}/") if not path.is_symlink()
    ]
    findings = []
    for folder in (each for each in folders if each.relative_to(root).parts[0] in ("collab", "tasks")):
        with suppress(FileNotFoundError):
            if folder.stat().st_dev != root.stat().st_dev:
                problem = f"{folder} is on another file system than the rest of the store."
                findings.append(Finding(problem, f"Mount or share {root} as a whole.", broken=True))
            elif not os.access(folder, os.W_OK):
                quoted = shlex.quote(str(root))
                cure = f'Run: sudo chown -R "$(id -u)" {quoted} && chmod -R u+rwX {quoted}'
                findings.append(Finding(f"{folder} cannot be written.", cure, broken=True))
    return findings[:1]


def check_store(store: Store) -> Check:
    root = Path(store.root)
    if not root.exists():
        return Check("store", f"{root} (not made yet)")
    findings = [Finding(note, "Repair the file, or move it away.") for note in audit.damage(store)]
    if not os.access(root, os.W_OK):
        cure = "Run this outside the host's sandbox. Inside it, agents use the dia tool."
        findings.append(Finding("The store is read-only here.", cure, broken=True))
    else:
        findings += _misplaced_folders(root)
    if root.stat().st_mode & 0o077:
        findings.append(
            Finding("Other users can look into the store.", f"Run: chmod 700 {shlex.quote(str(root))}")
        )
    if not config.load(store)["enabled"]:
        findings.append(Finding("Messaging is disabled.", "Run: dia collab enable"))
    return Check("store", str(root), findings)


def _login_shell(places: Places) -> str | None:
    if shell := places.env.get("SHELL"):
        return shell
    # Codex goes by the user's account, and starts a login shell for each command.
    with suppress(KeyError):
        if hosts.setup_of("codex").config_folder(places).is_dir():
            return pwd.getpwuid(os.getuid()).pw_shell
    return None


def _login_path(places: Places, shell: str) -> str | None:
    """A login shell may set its PATH anew, as Debian's does. None if it cannot be asked."""
    output = programs.output([shell, "-l", "-c", "/usr/bin/env"], places.env, LOGIN_SECONDS)
    found = re.findall(r"^PATH=(.*)", output or "", re.MULTILINE)
    return found[-1] if found else None


def _profile_of(places: Places, shell: str) -> Path:
    names = {"zsh": [".zprofile"], "bash": [".bash_profile", ".bash_login", ".profile"]}
    choices = [places.home / name for name in names.get(Path(shell).name, [".profile"])]
    return next((path for path in choices if path.exists()), choices[-1])


def check_path(places: Places, program: Path) -> Check:
    script = places.python.with_name("dia")

    def problem_with(path: str, name: str) -> str | None:
        found = shutil.which("dia", path=path)
        if found and Path(found).resolve() in (program.resolve(), script.resolve()):
            return None
        return f"The dia on {name} is not this one, but {found}." if found else f"dia is not on {name}."

    if problem := problem_with(places.env.get("PATH", ""), "the PATH"):
        cure = f"Agents run it by name, so link {script} into a folder that comes first on the PATH."
        return Check("PATH", "", [Finding(problem, cure)])
    found = str(shutil.which("dia", path=places.env.get("PATH", "")))
    shell = _login_shell(places)
    login_path = _login_path(places, shell) if shell else None
    if (
        shell
        and login_path
        and (problem := problem_with(login_path, f"the PATH of a login shell ({shell} -l)"))
    ):
        folder = shlex.quote(os.path.dirname(os.path.abspath(found)))
        line = shlex.quote(f'export PATH={folder}:"$PATH"')
        cure = f"printf '\\n%s\\n' {line} >> {shlex.quote(str(_profile_of(places, shell)))}"
        if Path(shell).name == "fish":
            cure = f"fish_add_path {folder}"
        return Check(
            "PATH", found, [Finding(f"{problem} Hosts run agents' commands in one.", f"Run: {cure}")]
        )
    return Check("PATH", found)


def check_watches(proc: Path) -> Check:
    try:
        limits = {
            kind: int((proc / f"sys/fs/inotify/max_user_{kind}").read_text())
            for kind in ("instances", "watches")
        }
    except OSError:
        return Check("watches", "this system states no limit")
    per_instance = _watches_by_instance(proc)
    used = {"instances": len(per_instance), "watches": sum(per_instance)}
    findings = [
        Finding(
            f"The inotify {kind} are nearly or wholly used up; without them dia has to poll.", RAISE_LIMITS
        )
        for kind, limit in limits.items()
        if used[kind] >= limit * NEARLY_ALL
    ]
    return Check(
        "watches", ", ".join(f"{used[kind]} of {limit} {kind}" for kind, limit in limits.items()), findings
    )


def check_log(places: Places) -> Check:
    texts = [log.read_text("utf-8", "replace") for log in logs(places) if log.exists()]
    recent = [line for text in texts for line in text.splitlines() if _is_recent(line)]
    if not recent:
        return Check("log", "no failure in the last day")
    problem = f"{plural(len(recent), 'failure')} in the last day. The last: {shorten(recent[-1], 300)}"
    return Check(
        "log", str(places.log), [Finding(problem, "Read the log; once its causes are mended, delete it.")]
    )


def check_message(store: Store) -> Check:
    """In a scratch store inside the real one, so on its file system, where no session sees it."""
    root = Path(store.root)
    nearest = next(folder for folder in (root, *root.parents) if folder.exists())
    try:
        with tempfile.TemporaryDirectory(prefix=".dia-doctor-", dir=nearest) as scratch:
            probe = round_trip(os.path.join(scratch, "store"))
    except OSError as error:
        hint = "Run this outside the host's sandbox, or set DIA_ROOT to a folder on a local disk."
        raise DiaError("E_IO", f"No message can be stored in {nearest}: {error.strerror}", hint) from error
    polling = [Finding("The watches are used up, so dia polls and mail is slower.", RAISE_LIMITS)]
    detail = f"reached another session's watcher in {probe.seconds * 1000:.1f} ms"
    return Check("message", detail, polling if probe.polling else [])


def _watches_by_instance(proc: Path) -> list[int]:
    counts = []
    for process in proc.glob("[0-9]*"):
        # Processes end, and close files, while they are being counted.
        with suppress(OSError):
            for descriptor in (process / "fd").iterdir() if process.stat().st_uid == os.getuid() else ():
                with suppress(OSError):
                    if os.readlink(descriptor) == "anon_inode:inotify":
                        counts.append((process / "fdinfo" / descriptor.name).read_text().count("inotify wd:"))
    return counts


def _is_recent(line: str) -> bool:
    try:
        return datetime.now(UTC) - datetime.fromisoformat(line.partition(" ")[0]).astimezone() < RECENT
    except ValueError:
        return False
