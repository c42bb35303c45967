"""What Linux says about a running process."""

from pathlib import Path


def field(path, name):
    lines = (line.partition(":") for line in Path(path).read_text().splitlines())
    return next((value.strip() for key, _, value in lines if key.strip() == name), "")


def size(path, name):
    return int(field(path, name).removesuffix(" kB")) * 1024


def memory(pid):
    return size(f"/proc/{pid}/status", "VmRSS")


def peak_memory(pid):
    return size(f"/proc/{pid}/status", "VmHWM")


def wake_ups(pid):
    """How often its threads have gone to sleep, which each does once for each wake-up."""
    threads = Path(f"/proc/{pid}/task").glob("*/status")
    return sum(int(field(thread, "voluntary_ctxt_switches")) for thread in threads)
