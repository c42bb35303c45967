"""`status` in a running process: among many live sessions, and among many claims."""

from statistics import median

from benchmarks import stores
from benchmarks.report import Row, limited, ms
from benchmarks.sampling import interleave, word
from benchmarks.ways import Tool

CLAIMS, HOLDERS = 2000, 20


def _with_sessions(bench):
    scene, count = bench.small_store(), bench.scaled(stores.LIVE_SESSIONS)
    scene.go_live(*(f"live-{word()}" for _ in range(count - 2)))
    return scene, f"`status` with {count:,} live sessions", 0.2


def _with_claims(bench):
    scene, each = bench.small_store(), bench.scaled(CLAIMS // HOLDERS)
    for holder in (f"holder-{number}" for number in range(HOLDERS)):
        paths = [f"**/{word()}.py" if number % 4 == 0 else f"src/{word()}.py" for number in range(each)]
        scene.client(holder).claim(*paths)
    return scene, f"`status` with {each * HOLDERS:,} claims, a quarter starting with a wildcard", 1.0


def measure(bench):
    for scene, what, limit in (_with_sessions(bench), _with_claims(bench)):
        tool = Tool(scene)

        def sample(tool=tool):
            seconds, output = tool.run(["status"], None)
            assert "Sessions" in output
            return seconds

        seconds = median(interleave({what: sample}, bench.count(15, 3))[what])
        yield limited(Row(what, ms(seconds)), seconds, limit, ms)
