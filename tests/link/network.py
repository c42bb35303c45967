"""Network namespaces that hang on one switch, and reach nothing else."""

import asyncio
import contextlib
import ctypes
import os
import subprocess
import threading
from pathlib import Path

from tests.hosts.harness import processes
from tests.hosts.harness.network import CLONE_NEWNET
from tests.support import cannot_run, eventually, program

LIBC = ctypes.CDLL(None)
OWN = "/proc/thread-self/ns/net"


class Namespace:
    def __init__(self):
        """The one that this thread is in."""
        self.fd, self.name = os.open(OWN, os.O_RDONLY), os.readlink(OWN)

    @classmethod
    def new(cls):
        if not os.path.exists(OWN):
            cannot_run("these tests need Linux")
        with open(OWN) as outer:
            if LIBC.unshare(CLONE_NEWNET) != 0:
                cannot_run("these tests need root, to make network namespaces")
            namespace = cls()
            LIBC.setns(outer.fileno(), CLONE_NEWNET)
        namespace.ip("link set lo up")
        return namespace

    @contextlib.contextmanager
    def inside(self):
        """Moves this thread, and with it what it starts."""
        with open(OWN) as outer:
            assert LIBC.setns(self.fd, CLONE_NEWNET) == 0
            try:
                yield
            finally:
                LIBC.setns(outer.fileno(), CLONE_NEWNET)

    def ip(self, *lines):
        with self.inside():
            subprocess.run([program("ip"), "-batch", "-"], input="\n".join(lines), text=True, check=True)

    def pids(self, part=""):
        """Only the test has started anything in here."""
        found = []
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/net") == self.name and pid != os.getpid():
                    found += [pid] if part in processes.command_line(pid) else []
        return found

    def kill(self, part=""):
        """Returns how many there were."""
        processes.kill(pids := self.pids(part))
        return len(pids)

    def signal(self, part, number):
        for pid in self.pids(part):
            os.kill(pid, number)

    def close(self):
        eventually(lambda: not self.kill(), 30)
        os.close(self.fd)


class Switch:
    def __init__(self):
        self.namespace, self.ports = Namespace.new(), {}
        self.namespace.ip("link add name switch type bridge", "link set switch up")

    def plug(self, namespace):
        """Returns its address, which is one of those kept for documentation."""
        number = self.ports[namespace] = len(self.ports) + 1
        there = Path(f"/proc/{os.getpid()}/fd/{namespace.fd}")
        self.namespace.ip(
            f"link add name port{number} type veth peer name wire netns {there}",
            f"link set port{number} master switch up",
        )
        namespace.ip(f"address add 192.0.2.{number}/24 dev wire", "link set wire up")
        return f"192.0.2.{number}"

    def cut(self, namespace):
        """Its packets vanish, and nobody is told."""
        self.namespace.ip(f"link set port{self.ports[namespace]} nomaster")

    def mend(self, namespace):
        self.namespace.ip(f"link set port{self.ports[namespace]} master switch")


class SlowLine:
    """Passes a port's connections on to another port, with each packet late. Not every kernel has netem."""

    def __init__(self, namespace, port, target_port, seconds):
        self.seconds, self.target_port, self.writers = seconds, target_port, []
        self.loop = asyncio.new_event_loop()
        with namespace.inside():
            self.server = self.loop.run_until_complete(asyncio.start_server(self.serve, "0.0.0.0", port))
            self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
            self.thread.start()

    async def copy(self, reader, writer):
        self.writers.append(writer)
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                self.loop.call_later(
                    self.seconds, lambda data=data: writer.is_closing() or writer.write(data)
                )
        await asyncio.sleep(self.seconds)
        writer.close()

    async def serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target_port)
            await asyncio.gather(self.copy(reader, far_writer), self.copy(far_reader, writer))

    def close(self):
        async def end():
            self.server.close()
            for task in (tasks := asyncio.all_tasks() - {asyncio.current_task()}):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            for writer in self.writers:
                writer.close()

        asyncio.run_coroutine_threadsafe(end(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()
