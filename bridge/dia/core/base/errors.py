"""The one exception that a user can cause."""

from typing import Literal, TypedDict

Code = Literal[
    "E_ADOPT",
    "E_AMBIGUOUS",
    "E_AMBIGUOUS_SESSION",
    "E_AUTH_REQUIRED",
    "E_BODY_FILE",
    "E_BUDGET",
    "E_BUSY",
    "E_CLAIM_OWNER",
    "E_CLAIM_PATH",
    "E_CONFIG",
    "E_CONFLICT",
    "E_CONSENT",
    "E_CWD",
    "E_DAMAGED",
    "E_ENCODING",
    "E_EXTRA",
    "E_GATE",
    "E_GIT",
    "E_HANDLE",
    "E_HANDLE_TAKEN",
    "E_HOOK",
    "E_HOPS",
    "E_IDENTITY",
    "E_IMPORT",
    "E_INTERNAL",
    "E_IO",
    "E_LINK",
    "E_LIVE",
    "E_MANIFEST",
    "E_NOT_ATTACHED",
    "E_NOT_FOUND",
    "E_NOT_PERSON",
    "E_NOT_RECIPIENT",
    "E_NO_ANSWER",
    "E_NO_SESSION",
    "E_OFFLINE",
    "E_PROTOCOL",
    "E_READONLY",
    "E_RECEIPTS",
    "E_ROOT",
    "E_SCHEMA",
    "E_SESSION_ID",
    "E_SETUP",
    "E_SOURCE",
    "E_SPEC",
    "E_START",
    "E_STATE",
    "E_STUCK",
    "E_TAKEN",
    "E_TASK",
    "E_TIMEOUT",
    "E_TOO_LARGE",
    "E_UNKNOWN_RECIPIENT",
    "E_UNSUPPORTED",
    "E_UPDATE",
    "E_USAGE",
    "E_WATCH",
    "E_WORKTREE",
]

EXIT_CODES: dict[Code, int] = {"E_USAGE": 2, "E_TIMEOUT": 4, "E_NO_ANSWER": 5}


class Failure(TypedDict):
    code: Code
    message: str
    hint: str | None


def encodable(text: str) -> str:
    """A file's name need not be UTF-8, and JSON must be."""
    return text.encode(errors="replace").decode()


class DiaError(Exception):
    """A refusal: its code, what is wrong, and what to do next."""

    def __init__(self, code: Code, message: str, hint: str | None = None) -> None:
        self.code: Code = code
        self.message = encodable(message)
        self.hint = hint and encodable(hint)
        super().__init__(f"{code}: {self.message}")

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.code, 1)

    def as_json(self) -> Failure:
        return {"code": self.code, "message": self.message, "hint": self.hint}


def describe(error: BaseException) -> str:
    """One line for the log. Most exceptions' own text is left out, since it may quote a message."""
    if isinstance(error, DiaError | OSError):
        return str(error)
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    where = f" at {frame.tb_frame.f_code.co_filename}:{frame.tb_lineno}" if frame else ""
    return f"{type(error).__name__}{where}"
