"""The one exception that a user can cause."""

from typing import TypedDict

EXIT_CODES = {"E_USAGE": 2, "E_TIMEOUT": 4, "E_NO_ANSWER": 5}


class Failure(TypedDict):
    code: str
    message: str
    hint: str | None


def encodable(text: str) -> str:
    """A file's name need not be UTF-8, and JSON must be."""
    return text.encode(errors="replace").decode()


class DiaError(Exception):
    """A refusal: its code, what is wrong, and what to do next."""

    def __init__(self, code: str, message: str, hint: str | None = None) -> None:
        self.code = code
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
