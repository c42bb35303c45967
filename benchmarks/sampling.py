"""Taking samples in turn, and fresh inputs for them."""

import math
import random
import secrets
import subprocess
import time

FEWEST_SAMPLES = 3


def word():
    return secrets.token_hex(6)


def sentence():
    return " ".join(word() for _ in range(8))


def p99(samples):
    return sorted(samples)[math.ceil(0.99 * len(samples)) - 1]


def timed_process(command, **options):
    """The seconds from start to exit, and what it printed."""
    options.setdefault("input", "")
    start = time.perf_counter()
    # No timeout: with one, Python polls for the exit and oversleeps.
    done = subprocess.run(command, capture_output=True, text=True, **options)
    seconds = time.perf_counter() - start
    assert done.returncode == 0, f"{command} exited with {done.returncode}: {done.stdout}{done.stderr}"
    return seconds, done.stdout


def interleave(samplers, rounds, allowance=math.inf):
    """Calls each sampler once a round, in a new order, after a round that only warms up.

    A slow sampler sits out once it has used its allowance of seconds and has a few samples.
    """
    samples = {name: [] for name in samplers}
    spent = dict.fromkeys(samplers, 0.0)
    for _ in range(1 + rounds):
        for name in random.sample(list(samplers), len(samplers)):
            if spent[name] < allowance or len(samples[name]) <= FEWEST_SAMPLES:
                start = time.monotonic()
                samples[name].append(samplers[name]())
                spent[name] += time.monotonic() - start
    return {name: taken[1:] for name, taken in samples.items()}
