"""Large stores in seconds: dia writes one of a kind, and this copies it under other names."""

import os
import re
from pathlib import Path


def _renamer(old_names):
    pattern = re.compile("|".join(map(re.escape, old_names)))

    def rename(text, new_names):
        renamed = dict(zip(old_names, new_names, strict=True))
        return pattern.sub(lambda found: renamed[found[0]], text)

    return rename


def clone_files(root, old_names, copies):
    """Copies each file that has the first old name in its own, once for each tuple of new names."""
    originals = {str(path.relative_to(root)): path.read_text() for path in root.rglob(f"*{old_names[0]}*")}
    rename, folders = _renamer(old_names), set()
    for new_names in copies:
        for relative, content in originals.items():
            path = f"{root}/{rename(relative, new_names)}"
            if (folder := os.path.dirname(path)) not in folders:
                os.makedirs(folder, 0o700, exist_ok=True)
                folders.add(folder)
            fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            os.write(fd, rename(content, new_names).encode())
            os.close(fd)


def clone_events(store, journal, old_names, copies):
    """The same for the lines of a log that hold the first old name."""
    path, rename = Path(store.path(journal.folder, journal.name)), _renamer(old_names)
    original = "".join(line for line in path.read_text().splitlines(True) if old_names[0] in line)
    with path.open("a") as log:
        log.writelines(rename(original, new_names) for new_names in copies)
