"""One run of one command: who runs it, from where, and what it may reach."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property

from dia.commands.engine.model import Right
from dia.commands.engine.paging import Window
from dia.commands.engine.request import Request
from dia.core.base.errors import DiaError
from dia.core.sessions import addresses, identity, presence, repo, sessions
from dia.core.sessions.identity import Identity
from dia.core.sessions.sessions import Session


class Call:
    """What a handler gets."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.program, self.store, self.cwd = request.program, request.store, request.cwd
        self.who, self.streams = request.who, request.streams
        self.as_json = request.wants == "value"
        # Whatever is entered here is left once the response is out and its mail is marked.
        self.held = ExitStack()
        self.actions_after_output: list[Callable[[], None]] = []

    def may(self, right: Right) -> bool:
        return right in self.request.rights

    @property
    def is_for_agent(self) -> bool:
        """Whether a model may be the reader. In a host that dia does not know, only its id shows that."""
        if not self.may("oversight"):
            return True
        named = [self.who.session_id] if self.who else [each.value for each in self.request.candidates]
        return not self.may("voice") and any(name != sessions.HUMAN for name in named)

    @property
    def is_bounded(self) -> bool:
        """Whether the output has to fit an agent's budget. JSON in a shell is for a program, and is whole."""
        is_for_program = self.request.wants == "value" or (self.as_json and self.may("machine"))
        return self.is_for_agent and not is_for_program

    @cached_property
    def window(self) -> Window:
        return Window(self.request.limit, self.request.cursor, self.store.now())

    def act_as(self, typed: str) -> None:
        """`--session`. A session that may not be named is refused, also by a command that needs none."""
        session_id = addresses.acting_as(self.store, typed, "--session")
        self.who = identity.named(self.store, session_id)._replace(by_proxy=True)
        _ = self.me

    def _from_variables(self) -> Identity | None:
        who = identity.resolve(self.store, list(self.request.candidates))
        if who is None or who.host != sessions.NO_HOST:
            return who
        return who._replace(session_id=addresses.acting_as(self.store, who.session_id, identity.OWN_VARIABLE))

    def _check_claimed_identity(self, who: Identity) -> None:
        """An agent's shell may name a session of its own making, but not the person or another agent."""
        if self.may("oversight") or not self.may("machine") or who.host != sessions.NO_HOST:
            return
        of_hosts = [each for each in self.request.candidates if each.variable != identity.OWN_VARIABLE]
        with suppress(DiaError):
            if (own := identity.resolve(self.store, of_hosts)) and own.session_id == who.session_id:
                return
        if who.session_id == sessions.HUMAN or presence.of(self.store, who.session_id) != "manual":
            raise DiaError(
                "E_NOT_PERSON" if who.session_id == sessions.HUMAN else "E_IDENTITY",
                f"an agent's shell cannot act as {addresses.of(self.store, who.session_id)}",
                "Leave out --session and DIA_SESSION_ID. The person can, from a terminal of their own.",
            )

    def after_output(self, action: Callable[[], None]) -> None:
        """Mail is marked only once it has been printed, or a kill in between would hide it."""
        self.actions_after_output.append(action)

    @cached_property
    def repo(self) -> repo.Repo:
        return repo.find(self.store, self.cwd)

    @cached_property
    def maybe_me(self) -> Session | None:
        self.who = self.who or self._from_variables()
        if self.who is None:
            return None
        self._check_claimed_identity(self.who)
        return sessions.seen(
            self.store, self.who.session_id, self.who.host, self.cwd, by_proxy=self.who.by_proxy
        )

    @property
    def my_id(self) -> str | None:
        return self.maybe_me["session_id"] if self.maybe_me else None

    @property
    def onlooker(self) -> str | None:
        """For commands that need no identity, and so must not fail over one."""
        try:
            return self.my_id
        except DiaError:
            return None

    @property
    def me(self) -> Session:
        if self.maybe_me is None:
            raise DiaError(
                "E_NO_SESSION",
                "this shell has no session identity",
                "A person passes --session human. A program sets DIA_SESSION_ID or passes --session ID.",
            )
        return self.maybe_me
