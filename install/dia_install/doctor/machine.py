"""Checks of the store and of the machine that dia runs on."""

import os
import shlex
import shutil
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dia.core.base.text import plural, shorten
from dia.core.store import config
from dia.core.store.store import Store
from dia.core.upkeep import audit
from dia.live.probe import round_trip
from dia_adapters.setup.needs import Finding, Places
from dia_install.collab import logs
from dia_install.doctor.model import Check

NEARLY_ALL = 0.9
RECENT = timedelta(days=1)
RAISE_LIMITS = (
    "Close programs that watch many files, or run: "
    "sudo sysctl fs.inotify.max_user_watches=1048576 fs.inotify.max_user_instances=1024"
)


def check_store(store: Store) -> Check:
    root = Path(store.root)
    if not root.exists():
        return Check("store", f"{root} (not made yet)")
    findings = [Finding(note, "Repair the file, or move it away.") for note in audit.damage(store)]
    if not os.access(root, os.W_OK):
        cure = "Run this outside the host's sandbox. There, dia collab enable grants access."
        findings.append(Finding("The store is read-only here.", cure, broken=True))
    if root.stat().st_mode & 0o077:
        findings.append(
            Finding("Other users can look into the store.", f"Run: chmod 700 {shlex.quote(str(root))}")
        )
    if not config.load(store)["enabled"]:
        findings.append(Finding("Messaging is disabled.", "Run: dia collab enable"))
    return Check("store", str(root), findings)


def check_path(places: Places, program: Path) -> Check:
    script = places.python.with_name("dia")
    found = shutil.which("dia", path=places.env.get("PATH", ""))
    if found and Path(found).resolve() in (program.resolve(), script.resolve()):
        return Check("PATH", found)
    problem = f"The dia on the PATH is not this one, but {found}." if found else "dia is not on the PATH."
    cure = f"Agents run it by name, so link {script} into a folder that comes first on the PATH."
    return Check("PATH", "", [Finding(problem, cure)])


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


def check_message() -> Check:
    with tempfile.TemporaryDirectory(prefix="dia-doctor-") as scratch:
        probe = round_trip(scratch)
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
