"""One headless agent's life: its start, its turns and its end. This process holds its session's presence."""

import asyncio
import os
import signal
import time
from contextlib import suppress
from typing import Any, Literal

import acp
from acp import schema
from acp.client.connection import ClientSideConnection
from pydantic import ValidationError

from dia import __version__
from dia.agents import endowing, launches
from dia.agents.launches import Launch
from dia.commands.engine.request import Program
from dia.commands.person import peek
from dia.core.base.errors import DiaError, describe
from dia.core.base.text import one_line, printable, shorten
from dia.core.mail import intents, sending
from dia.core.sessions import addresses, identity, sessions
from dia.core.store.store import Store
from dia.live import glimpses
from dia.live.notices import Notice
from dia.notify import noticing
from dia.serve.events import Adapter, Event
from dia.serve.hosting import Hosting
from dia_adapters.launching import LAUNCHING
from dia_cli import process
from dia_cli.agents import added, processes, starting
from dia_cli.agents.added import AuthMethod, Login
from dia_cli.agents.headless.agent_process import AgentProcess
from dia_cli.agents.headless.client import Client
from dia_cli.agents.headless.transcript import Transcript

AUTH_REQUIRED = -32000
TICK_SECONDS = 0.25
# How many times its patience at the start a turn may be silent, outside any tool call.
SILENCE = 5
FIRST_PAUSE, LONGEST_PAUSE = 2, 300
# How long the tool is waited for, by whether the agent is known to ask for it before its first turn.
TOOL_SECONDS = {True: 10, False: 1}
# From its asking until it offers the tool to its model.
TAKING_IN_SECONDS = 0.4


class Host:
    def __init__(self, store: Store, launch: Launch) -> None:
        self._store, self._launch = store, launch
        self._id = launch["resumes"] or f"acp-{launch['id']}"
        spec = added.get(store, launch["agent"])
        self._own_variables = spec["env"] if spec else {}
        self._transcript = Transcript(
            os.environ, self._own_variables, peek.glimpse(store, self._id)["transcript"] or ""
        )
        self._client = Client(store, self._id, launch["cwd"], self._transcript, self._report)
        self._hosting = Hosting(Program(), store, {}, self._signal, process.log)
        self._wakes: asyncio.Queue[Notice] = asyncio.Queue()
        self._auth_methods: list[AuthMethod] = []
        self._has_registered = self._is_in_turn = False

    def _signal(self, session: str, notice: Notice, wake: bool) -> None:
        if wake:
            self._loop.call_soon_threadsafe(self._wakes.put_nowait, notice)

    def _report(self, event: Event) -> Notice:
        notice = self._hosting.report(self._store.fresh(), event)
        self._hosting.catch_up()
        return notice

    def _environment(self) -> dict[str, str]:
        # DIA_MSG keeps the agent's own adapter, if it has one, from making a second session.
        marks = {"DIA_MSG": "0", identity.HEADLESS_VARIABLE: self._id}
        return starting.host_environment(self._launch) | self._own_variables | marks

    def _tool(self) -> schema.McpServerStdio:
        program, *arguments = processes.own_command("headless.tool", self._id, self._launch["cwd"])
        variables = processes.own_variables(self._store).items()
        env = [schema.EnvVariable(name=name, value=value) for name, value in variables]
        return schema.McpServerStdio(name="dia", command=program, args=arguments, env=env)

    def _note_login(self, state: Literal["ready", "required"]) -> None:
        added.note_login(
            self._store, self._launch["agent"], Login(login_state=state, auth_methods=self._auth_methods)
        )

    async def _reopened(self, agent: ClientSideConnection, abilities: schema.AgentCapabilities) -> str | None:
        conversation, own = self._launch["conversation"], abilities.session_capabilities
        reopen = (
            agent.resume_session
            if own and own.resume
            else agent.load_session
            if abilities.load_session
            else None
        )
        if conversation and reopen:
            try:
                await reopen(session_id=conversation, cwd=self._launch["cwd"], mcp_servers=[self._tool()])
                return conversation
            except acp.RequestError as error:
                if error.code == AUTH_REQUIRED:
                    raise
        if conversation:
            self._transcript.note("dia", "It could not reopen its conversation, and begins a new one.")
        return None

    async def _open(self, agent: ClientSideConnection) -> str:
        """Returns the agent's own name for the conversation."""
        me = schema.Implementation(name="dia", version=__version__)
        greeting = await agent.initialize(acp.PROTOCOL_VERSION, schema.ClientCapabilities(), me)
        hide = self._transcript.without_secrets
        self._auth_methods = [
            AuthMethod(
                id=hide(each.id),
                name=hide(each.name),
                description=each.description and hide(each.description),
            )
            for each in greeting.auth_methods or ()
        ]
        if greeting.protocol_version != acp.PROTOCOL_VERSION:
            raise self._failure(
                f"speaks version {greeting.protocol_version} of the protocol, which dia does not"
            )
        conversation = await self._reopened(agent, greeting.agent_capabilities or schema.AgentCapabilities())
        if conversation is None:
            conversation = (
                await agent.new_session(self._launch["cwd"], mcp_servers=[self._tool()])
            ).session_id
        if persona := self._launch["persona"]:
            await agent.set_session_mode(session_id=conversation, mode_id=persona)
        return conversation

    async def _await_tool(self) -> None:
        """Some agents open a session before they have its tools, and the first turn would lack dia's."""
        records = launches.records(self._store)
        give_up = time.monotonic() + TOOL_SECONDS[self._launch["agent"] in LAUNCHING]
        while not (listed := records.stat(launches.LISTED, self._id)) and time.monotonic() < give_up:
            await asyncio.sleep(0.02)
        if listed:
            await asyncio.sleep(listed.st_mtime + TAKING_IN_SECONDS - time.time())

    def _register(self, conversation: str) -> None:
        launch, store = self._launch, self._store.fresh()
        self._note_login("ready")
        adapter = Adapter(launch["agent"], os.getpid(), tool=True, receipts=True)
        self._report(Event("attach", self._id, launch["cwd"], adapter, busy=bool(launch["prompt"])))
        with launches.locked(store):
            endowing.endow(store, launch | {"conversation": conversation}, self._id)
        self._has_registered = self._client.is_listening = True

    async def _turn(
        self, agent: ClientSideConnection, conversation: str, prompt: str | None, notice: Notice
    ) -> bool:
        """Returns whether it went well. Mail stays new unless the model has shown that it has it."""
        client = self._client
        client.unheard, client.heard_at, self._is_in_turn = notice, time.monotonic(), True
        self._transcript.note("prompt", prompt or notice.summary)
        blocks: list[Any] = [
            schema.TextContentBlock(type="text", text=text) for text in (prompt, notice.text) if text
        ]
        problem: str | None = None
        try:
            reason = (await agent.prompt(session_id=conversation, prompt=blocks)).stop_reason
            client.hear()
            problem = None if reason in ("end_turn", "cancelled") else reason
        except acp.RequestError as error:
            if error.code == AUTH_REQUIRED:
                raise
            problem = f"error {error.code}"
            self._transcript.note("error", f"{error} {error.data or ''}")
        if client.unheard:
            self._report(Event("lost", self._id, ids=notice.ids))
        client.unheard, client.is_silent, self._is_in_turn = None, False, False
        client.calls.clear()
        if problem:
            self._report(Event("needs", self._id, what="error", detail=problem))
        self._keep_transcript()
        self._report(Event("idle", self._id, text=self._transcript.answer))
        return problem is None

    async def _converse(self, agent: ClientSideConnection) -> None:
        try:
            conversation = await asyncio.wait_for(self._open(agent), self._launch["patience"])
        except TimeoutError:
            raise self._failure(f"opened no session within {self._launch['patience']:g} s") from None
        await self._await_tool()
        self._register(conversation)
        if prompt := self._launch["prompt"]:
            await self._turn(
                agent, conversation, prompt, self._report(Event("prompt", self._id, text=prompt))
            )
        pause = 0
        while True:
            notice = await self._wakes.get()
            await asyncio.sleep(pause)
            self._report(Event("busy", self._id))
            # The person's words wake alone, and no later step could add the rest.
            rest = self._report(Event("step", self._id))
            text = "\n".join(filter(None, (notice.text, rest.text)))
            notice = notice._replace(text=text, ids=[*notice.ids, *rest.ids])
            is_well = await self._turn(agent, conversation, None, notice)
            pause = 0 if is_well else min(max(2 * pause, FIRST_PAUSE), LONGEST_PAUSE)

    def _keep_transcript(self) -> None:
        if self._transcript.has_changed and self._has_registered:
            self._transcript.has_changed = False
            glimpses.record(self._store, self._id, transcript=self._transcript.text)

    def _tick(self) -> None:
        client, longest = self._client, SILENCE * self._launch["patience"]
        self._agent.look()
        self._keep_transcript()
        is_waiting = client.calls or client.is_silent or client.asking.locked()
        if self._is_in_turn and not is_waiting and time.monotonic() - client.heard_at > longest:
            client.is_silent = True
            self._report(Event("needs", self._id, what="error", detail=f"silent for {longest:g} s"))

    def _failure(self, what: str) -> DiaError:
        hide = self._transcript.without_secrets
        lines = printable(hide(self._agent.last_words)).strip().splitlines()[-15:]
        problem = shorten(one_line(hide(f"{self._launch['agent']} {what}")), 400)
        return DiaError("E_START", problem, "\n".join(f"| {shorten(line, 200)}" for line in lines) or None)

    def _explained(self, error: BaseException | None) -> DiaError:
        if isinstance(error, DiaError):
            return error
        if isinstance(error, acp.RequestError) and error.code == AUTH_REQUIRED:
            self._note_login("required")
            ways = [f"  {': '.join(filter(None, (m['name'], m['description'])))}" for m in self._auth_methods]
            said = self._failure(f"needs a login: {error}").message
            return DiaError("E_AUTH_REQUIRED", said, "\n".join(["Log in to it, then try again.", *ways]))
        if isinstance(error, acp.RequestError):
            return self._failure(f"refused: {error} {error.data or ''}")
        if isinstance(error, ValidationError):
            return self._failure("gave an answer that is not the Agent Client Protocol")
        if self._agent.over.done():
            return self._failure(self._agent.over.result())
        return self._failure(f"failed: {describe(error) if error else 'no cause is known'}")

    def _tell_of(self, failure: DiaError) -> None:
        store = self._store.fresh()
        if not self._has_registered:
            with launches.locked(store):
                if launch := launches.starting(store, self._launch["id"]):
                    launches.save(store, launch | {"failure": failure.as_json()})
            return
        name = addresses.of(store, self._id)
        for line in (str(failure), *(failure.hint or "").splitlines()):
            self._transcript.note("ended", line)
        # What the agent printed is for the person alone, so it stays out of the store.
        body = f"Its mail is kept. `dia peek {name}` says more, and `dia resume {name}` brings it back."
        cause = "needs a login" if failure.code == "E_AUTH_REQUIRED" else "has ended"
        if self._agent.over.done() and failure.code == "E_START":
            cause = self._agent.over.result()
        sending.post(
            store, intents.telling(sessions.HUMAN, f"{name} {cause}", body, f"ended:{self._launch['id']}")
        )
        noticing.look(store)

    async def _supervise(self, stopped: asyncio.Event) -> DiaError | None:
        """Until it fails, or until the person stops it."""
        await self._agent.start(self._launch["command"], self._launch["cwd"], self._environment())
        client: Any = self._client
        talk = asyncio.create_task(
            self._converse(acp.connect_to_agent(client, self._agent, use_unstable_protocol=True))
        )
        try:
            while not (talk.done() or self._agent.over.done() or stopped.is_set()):
                await asyncio.wait([talk], timeout=TICK_SECONDS)
                with suppress(DiaError):
                    self._tick()
            if stopped.is_set():
                return None
            error = talk.exception() if talk.done() else None
            if isinstance(error, ConnectionError):
                await asyncio.wait([self._agent.over], timeout=2)
            return self._explained(error)
        finally:
            talk.cancel()

    async def run(self) -> None:
        self._loop, self._agent, stopped = asyncio.get_running_loop(), AgentProcess(), asyncio.Event()
        # The last two are ignored in the background, which the agent would otherwise inherit.
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            self._loop.add_signal_handler(number, stopped.set)
        with self._hosting.serving():
            try:
                failure = await self._supervise(stopped)
            except Exception as error:
                failure = self._explained(error)
            self._client.is_listening = False
            launches.records(self._store).remove(launches.LISTED, self._id)
            await self._agent.close()
            # That withdraws a question to the person.
            for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
            if failure:
                self._tell_of(failure)
            self._keep_transcript()
