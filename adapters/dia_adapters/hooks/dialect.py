"""Command hooks as dia's events. Most follow Claude Code's layout, so a host states only how it differs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

import orjson

from dia.live.notices import Notice
from dia.serve.events import Adapter, Event
from dia_adapters.hooks.desk import Answer
from dia_adapters.hooks.sessions import Payload

Role = Literal[
    "start",
    "prompt",
    "before_tool",
    "after_tool",
    "approval",
    "stop",
    "interrupt",
    "error",
    "compacted",
    "subagent_start",
    "subagent_stop",
    "end",
    # Only the host's own dialect knows what it means.
    "other",
]


class Hook(NamedTuple):
    """One run of a hook, in words that are the same for every host."""

    name: str
    role: Role
    session: str
    cwd: str
    # An id for the subagent that caused it.
    agent: str
    tool: str
    input: Payload
    # The prompt, or the answer.
    text: str | None
    payload: Payload

    @property
    def actor(self) -> str:
        return self.agent or self.session


class Dialect:
    """It translates, and decides nothing."""

    HOST: ClassVar[str]
    HOOKS: ClassVar[Mapping[str, Role]]
    # The name by which the model, and the hooks, know dia's tool.
    TOOL: ClassVar[str] = "mcp__dia__dia"
    READS: ClassVar[Sequence[str]] = ()
    EDITS: ClassVar[Sequence[str]] = ()
    PATH_FIELD: ClassVar[str] = "file_path"
    # Whether the model gets what a hook says after a tool call.
    HAS_STEPS: ClassVar[bool] = True
    # Esc before the model's first answer takes the prompt out of the conversation, and dia's notice with it.
    TAKES_PROMPTS_BACK: ClassVar[bool] = False
    # What no hook reports, by the pattern of its line in the transcript.
    SIGNS: ClassVar[Mapping[Role, bytes]] = {}
    # Whether the hook at the end of a turn has the model's answer. If not, `answer_in` finds it.
    HAS_ANSWER: ClassVar[bool] = True
    # Variables that the host gives only to its hooks. `given` holds their values, and `transcript_path`.
    VARIABLES: ClassVar[Sequence[str]] = ()

    def __init__(self, pid: int, env: Mapping[str, str]) -> None:
        self.pid, self.env = pid, env
        self.given: dict[str, str] = {}
        # For a host whose hooks name a subagent and its parent, but not its session.
        self.parents: dict[str, str] = {}
        self._asking: set[str] = set()
        self._latest: str | None = None

    def can_wake(self) -> bool:
        return False

    def wake(self, session: str, text: str) -> bool:
        """Asks the host for a turn. It may block."""
        return False

    def woken(self, session: str) -> list[Event]:
        """What the last wake has caused. Nothing, until it has entered a turn."""
        return []

    def transcript(self, hook: Hook) -> str:
        return hook.payload.get("transcript_path") or ""

    def answer_in(self, line: bytes) -> str | None:
        """What this line of the transcript has of the model's answer."""
        return None

    def attach(self, session: str, cwd: str) -> Event:
        self._latest = session
        adapter = Adapter(
            self.HOST, self.pid, self.TOOL, self.can_wake(), receipts=True, steps=self.HAS_STEPS
        )
        return Event(
            "attach",
            session,
            cwd,
            adapter._replace(tmux=self.env.get("TMUX"), pane=self.env.get("TMUX_PANE")),
        )

    def read(self, name: str, payload: Payload) -> Hook:
        role, given = self.HOOKS[name], payload.get("tool_input")
        text = payload.get("prompt" if role == "prompt" else "last_assistant_message")
        return Hook(
            name,
            role,
            payload["session_id"],
            payload["cwd"],
            f"{payload['session_id']}.{payload['agent_id']}" if payload.get("agent_id") else "",
            payload.get("tool_name") or "",
            given if isinstance(given, dict) else {},
            text if isinstance(text, str) else None,
            payload,
        )

    def events(self, hook: Hook) -> Iterator[Event]:
        if hook.agent:
            is_running = hook.role == "subagent_start"
            yield Event("subagent", hook.actor, parent=hook.session, shares_shell=is_running)
        # No hook says that a prompt was answered, but none comes before.
        if hook.actor in self._asking and hook.role != "before_tool":
            self._asking.remove(hook.actor)
            yield Event("needs", hook.actor)
        if hook.role == "approval":
            self._asking.add(hook.actor)
            yield Event("needs", hook.actor, what="approval", detail=hook.tool)
        elif hook.role == "after_tool":
            path = hook.input.get(self.PATH_FIELD) if hook.tool in (*self.READS, *self.EDITS) else None
            paths = [path] if isinstance(path, str) and not hook.name.endswith("Failure") else []
            step = Event("step", hook.actor, hook.cwd, paths=paths, edited=hook.tool in self.EDITS)
            # Its edits are still recorded, for the warnings of others.
            yield step if self.HAS_STEPS else step._replace(moment="file")
        elif not hook.agent:
            yield from self._of_the_session(hook)
        elif hook.role == "subagent_stop":
            yield Event("detach", hook.actor)

    def _of_the_session(self, hook: Hook) -> Iterator[Event]:
        session, cause = hook.session, hook.payload.get("source") or hook.payload.get("reason")
        match hook.role:
            case "start" if cause != "compact":
                former = self._latest if cause == "clear" else None
                yield self.attach(session, hook.cwd)._replace(replaces=former)
            case "start" | "compacted":
                yield Event("compacted", session)
            case "prompt":
                yield Event("prompt", session, hook.cwd, text=hook.text)
            case "stop":
                yield Event("turn_ending", session, hook.cwd, text=hook.text)
            case "interrupt":
                yield Event("interrupted", session)
            case "error":
                yield Event("needs", session, what="error", detail="API error")
                yield Event("idle", session)
            # A cleared session is replaced at the next start.
            case "end" if cause != "clear":
                yield Event("detach", session)

    def output(self, hook: Hook, notice: Notice) -> Payload | None:
        if not notice.text:
            return None
        if hook.role == "stop":
            return {"decision": "block", "reason": notice.text}
        return {"hookSpecificOutput": {"hookEventName": hook.name, "additionalContext": notice.text}}

    def answer(self, hook: Hook, notice: Notice) -> Answer:
        output = self.output(hook, notice)
        return Answer(orjson.dumps(output).decode() if output else "")
