"""One connection to the hub, by whichever route. It never reconnects: whoever opened it opens another."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from typing import Any, NoReturn

import orjson
from nats import errors
from nats.aio.client import Client
from nats.aio.msg import Msg

from dia.core.base.errors import DiaError
from dia.core.store.store import Store
from dia.link import settings, ssh, wire
from dia.link.settings import Settings, Ssh

__all__ = ["Connection", "Msg", "Refused", "opened", "to_servers"]

REQUEST_SECONDS = 5.0
PING_SECONDS = 30
# A request may take longer on a line as slow as this, in bytes a second.
SLOWEST_LINE = 20_000
_LONGEST_REQUEST = 300
_LOGIN_SECONDS = 30.0
_RETRY_SECONDS = 0.25
# JetStream's codes.
NO_STREAM, NO_CONSUMER, _UNAVAILABLE = 10059, 10014, 10008
# The second is for a write that races another inside a cluster.
WRONG_REVISION = (10071, 10164)


class Refused(Exception):
    def __init__(self, code: int, description: str) -> None:
        super().__init__(description)
        self.code = code


def _offline(why: str) -> DiaError:
    return DiaError("E_OFFLINE", why, "Check the network, and that the hub runs. Mail stays queued.")


def not_enrolled(machine: str) -> DiaError:
    cure = (
        "Over SSH, run `dia link add HOST` again. In a team, give the operator the card "
        f"that `dia link status` shows. To leave: dia link remove {machine}"
    )
    return DiaError("E_LINK", f"the hub does not know {machine}: it was removed, or is not added yet", cure)


def _explained(error: BaseException | None, machine: str) -> DiaError:
    text = str(error) or type(error).__name__
    if isinstance(error, ssl.SSLError):
        cure = "Join with the name that the certificate has, and for a private authority add: --ca FILE"
        return DiaError("E_LINK", f"the hub's certificate is not accepted: {text}", cure)
    if "authorization" in text.lower() or "authentication" in text.lower():
        return not_enrolled(machine)
    if "permissions violation" in text.lower():
        return DiaError("E_LINK", f"the hub forbids this: {text}", "Run `dia update` here and on the hub.")
    if isinstance(error, errors.SecureConnFailedError):
        return DiaError("E_LINK", "that server offers no TLS", "Name a hub that `dia hub config` has set up.")
    return _offline(f"there is no connection to the hub ({text})")


class Connection:
    def __init__(self, machine: str) -> None:
        self.machine, self.client = machine, Client()
        self._lost = asyncio.Event()
        self._error: BaseException | None = None
        self._bytes_in_flight = 0

    async def _on_error(self, error: Exception) -> None:
        """With unsent data on a dead socket, this is the only word of it. So it is of a forbidden subject."""
        self._error = error
        self._lost.set()

    async def _on_close(self) -> None:
        self._lost.set()

    async def connect(self, url: str, login: str, tls: ssl.SSLContext | None) -> None:
        try:
            await self.client.connect(
                url,
                error_cb=self._on_error,
                closed_cb=self._on_close,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                connect_timeout=int(REQUEST_SECONDS),
                ping_interval=PING_SECONDS,
                max_outstanding_pings=1,
                tls=tls,
                nkeys_seed_str=login,
                inbox_prefix=wire.inbox(self.machine, "reply"),
            )
        except (errors.Error, OSError, TimeoutError) as error:
            raise _explained(self._error or error, self.machine) from None
        self._lost.clear()

    async def close(self) -> None:
        with suppress(errors.Error, OSError, TimeoutError):
            await asyncio.wait_for(self.client.close(), 1)

    async def until_lost(self) -> NoReturn:
        await self._lost.wait()
        raise _explained(self._error or self.client.last_error, self.machine)

    @asynccontextmanager
    async def _explaining(self) -> AsyncIterator[None]:
        try:
            yield
        except (errors.Error, OSError) as error:
            raise _explained(self._error or error, self.machine) from None

    async def _ask_once(self, subject: str, payload: bytes, headers: dict[str, str] | None) -> Any:
        self._bytes_in_flight += len(payload)
        request = asyncio.create_task(
            self.client.request(subject, payload, _LONGEST_REQUEST, headers=headers)
        )
        try:
            seconds = REQUEST_SECONDS + self._bytes_in_flight / SLOWEST_LINE
            while True:
                received = self.client.stats["in_bytes"]
                if (await asyncio.wait([request], timeout=seconds))[0]:
                    return orjson.loads(request.result().data)
                # On a slow line, the answer may stand behind a backlog.
                if self.client.stats["in_bytes"] - received < SLOWEST_LINE * REQUEST_SECONDS:
                    raise errors.TimeoutError
        except errors.NoRespondersError:
            return {"error": {"err_code": _UNAVAILABLE}}
        finally:
            request.cancel()
            self._bytes_in_flight -= len(payload)

    async def ask(self, subject: str, payload: bytes = b"", headers: dict[str, str] | None = None) -> Any:
        """JetStream's answer, which for a stream's subject means that the payload is on its disk."""
        async with self._explaining():
            # Servers that choose a new leader are not there for a moment.
            for _ in range(round(REQUEST_SECONDS / _RETRY_SECONDS)):
                answer = await self._ask_once(subject, payload, headers)
                if (error := answer.get("error")) is None:
                    return answer
                if error.get("err_code") != _UNAVAILABLE:
                    raise Refused(error.get("err_code", 0), error.get("description", ""))
                await asyncio.sleep(_RETRY_SECONDS)
        raise _offline("the hub's JetStream does not answer; of three servers, two must run")

    async def tell(self, subject: str, payload: bytes, reply: str = "") -> None:
        async with self._explaining():
            await self.client.publish(subject, payload, reply)

    async def listen(self, *subjects: str) -> asyncio.Queue[Msg]:
        queue: asyncio.Queue[Msg] = asyncio.Queue()
        async with self._explaining():
            for subject in subjects:
                await self.client.subscribe(subject, cb=queue.put)
        return queue

    async def batches(self, stream: str) -> AsyncIterator[list[Msg]]:
        """What this machine's consumer delivers. Unless it is acknowledged, it comes again."""
        queue = await self.listen(wire.inbox(self.machine, stream))
        while True:
            batch = [await queue.get()]
            while not queue.empty():
                batch.append(queue.get_nowait())
            yield [message for message in batch if message.reply.startswith("$JS.ACK.")]

    async def acknowledge(self, messages: Sequence[Msg]) -> None:
        for message in messages:
            await self.tell(message.reply, b"")


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


async def _last_words(stream: asyncio.StreamReader) -> bytes:
    kept = b""
    while data := await stream.read(4096):
        kept = (kept + data)[-4096:]
    return kept


@asynccontextmanager
async def _tunnel(route: Ssh) -> AsyncIterator[str]:
    """nats-py speaks only to sockets, so one connection to this URL is spliced to `dia hub pipe`."""
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *ssh.command(route, "hub", "pipe"),
            env=settings.ssh_environment(route),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
    except OSError:
        raise ssh.missing(route) from None
    stdin, stdout = process.stdin, process.stdout
    assert stdin and stdout and process.stderr
    stderr = asyncio.create_task(_last_words(process.stderr))

    async def splice(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        listener.close()
        await asyncio.gather(_copy(reader, stdin), _copy(stdout, writer))

    try:
        try:
            await asyncio.wait_for(stdout.readuntil(wire.GREETING), _LOGIN_SECONDS)
        except asyncio.IncompleteReadError, asyncio.LimitOverrunError, TimeoutError:
            await asyncio.wait([stderr], timeout=1)
            raise ssh.failure(route, stderr.result() if stderr.done() else b"") from None
        with closing(await asyncio.start_server(splice, "127.0.0.1", 0)) as listener:
            yield f"nats://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    finally:
        stderr.cancel()
        stdin.close()
        with suppress(ProcessLookupError):
            process.kill()


def _tls(authority: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=authority)
    if authority:
        # What plain `openssl req -x509` makes lacks extensions that only Python insists on.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


@asynccontextmanager
async def to_servers(
    machine: str, urls: Sequence[str], login: str, authority: str | None
) -> AsyncIterator[Connection]:
    """To the first that answers."""
    failures = []
    for url in urls:
        connection = Connection(machine)
        try:
            await connection.connect(url, login, _tls(authority) if url.startswith("tls:") else None)
        except DiaError as error:
            failures.append(error)
            await connection.close()
            continue
        try:
            yield connection
        finally:
            await connection.close()
        return
    raise min(failures, key=lambda error: error.code == "E_OFFLINE")


@asynccontextmanager
async def opened(store: Store, link: Settings, attempt: int) -> AsyncIterator[Connection]:
    async with AsyncExitStack() as stack:
        if link["ssh"]:
            urls = [await stack.enter_async_context(_tunnel(link["ssh"]))]
        elif link["route"] == "here":
            from dia.link.hub import on_demand

            urls = [f"nats://127.0.0.1:{stack.enter_context(on_demand.running(store))}"]
        else:
            # A server that is cut off from the other two answers, and is of no use.
            first = attempt % len(link["urls"])
            urls = link["urls"][first:] + link["urls"][:first]
        yield await stack.enter_async_context(
            to_servers(link["machine"], urls, link["login"], link["authority"])
        )
