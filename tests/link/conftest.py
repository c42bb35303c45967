import pytest

from tests.link.fleet import Fleet


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" and report.failed and (fleet := getattr(item, "funcargs", {}).get("fleet")):
        report.sections.append(("the machines", fleet.report()))
    return report
