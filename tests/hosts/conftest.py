import contextlib
import fcntl
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.hosts.drivers", "tests.hosts.harness")

from tests.hosts.drivers import DRIVERS, HOSTS, MORE_HOSTS  # noqa: E402
from tests.hosts.harness.world import World  # noqa: E402
from tests.support import cannot_run  # noqa: E402

# It takes four times as long as Claude Code, so CI runs only these subjects in it.
SLOWEST_HOST = "opencode1"
SUBJECTS_OF_SLOWEST_HOST = ("test_conversation", "test_delivery")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: waits for one of a host's own timers, so CI leaves it out")
    config.addinivalue_line("markers", "needs(*abilities): only for the hosts that lack none of these")
    config.addinivalue_line("markers", "essential: in the short list, which CI runs on MORE_HOSTS")
    config.addinivalue_line("markers", "long_list: CI has no time for it")


def is_in_short_list(item, params):
    if item.get_closest_marker("essential"):
        return True
    if params.get("bare_host") in MORE_HOSTS or any(map(item.get_closest_marker, ("long_list", "slow"))):
        return False
    return SLOWEST_HOST not in params.values() or item.path.stem in SUBJECTS_OF_SLOWEST_HOST


def is_wanted(item):
    params = item.callspec.params if hasattr(item, "callspec") else {}
    if os.environ.get("DIA_SHORT_LIST") and not is_in_short_list(item, params):
        return False
    name = params.get("bare_host")
    return name is None or all(
        DRIVERS[name].lacks.isdisjoint(mark.args) for mark in item.iter_markers("needs")
    )


def pytest_collection_modifyitems(items):
    items[:] = filter(is_wanted, items)


@pytest.fixture
def world(tmp_path_factory):
    if not Path("/proc/thread-self").exists():
        cannot_run("the real-host tests need Linux")
    with open(tmp_path_factory.getbasetemp().parent / "network.lock", "w") as lock, World() as world:
        if not world.has_own_network:
            # Some hosts listen on a fixed port, so parallel tests have to take turns.
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield world


@pytest.fixture(params=[*HOSTS, *MORE_HOSTS])
def bare_host(request, world):
    """Each host in turn, without dia."""
    return world.host(request.param)


@pytest.fixture
def host(bare_host, world):
    """Each host in turn, after `dia collab enable --yes` and nothing else."""
    world.enable()
    return bare_host


@pytest.fixture
def check():
    """Names one of the checks that share a test, and with it the cost of starting a host."""

    @contextlib.contextmanager
    def named(claim):
        try:
            yield
        except Exception as error:
            error.args = (f"[{claim}] {error}",)
            raise

    return named


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when != "teardown" and report.failed and (world := getattr(item, "funcargs", {}).get("world")):
        report.sections.append(("the hosts", world.report()))
    return report
