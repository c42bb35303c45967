"""What a headless agent has said and done lately, for `dia peek`."""

import re
from collections.abc import Mapping

from dia.core.base.text import one_line, shorten
from dia.live import glimpses

_SECRET_NAME = r"(?i)key|token|secret|passw|credential|auth"
# A shorter value, such as 1, is in every text.
SHORTEST_SECRET = 5


class Transcript:
    def __init__(self, inherited: Mapping[str, str], own: Mapping[str, str], earlier: str) -> None:
        """No value of the agent's `own` variables is ever shown, nor one that looks like a secret."""
        secrets = {name: value for name, value in inherited.items() if re.search(_SECRET_NAME, name)}
        named = {
            value: name for name, value in (*secrets.items(), *own.items()) if len(value) >= SHORTEST_SECRET
        }
        self._names = sorted(named.items(), key=lambda each: -len(each[0]))
        # Text is cut only after its secrets have gone, so there has to be room for one.
        self._room = glimpses.LIMIT + max(map(len, named), default=0)
        self._text, self._answer = earlier, ""
        self.has_changed = False

    def without_secrets(self, text: str) -> str:
        for value, name in self._names:
            text = text.replace(value, f"${name}")
        return text

    def _append(self, earlier: str, text: str) -> str:
        self.has_changed = True
        whole = earlier + text
        return whole if len(whole) < 4 * self._room else self.without_secrets(whole)[-2 * self._room :]

    def say(self, text: str) -> None:
        self._text, self._answer = self._append(self._text, text), self._append(self._answer, text)

    def note(self, label: str, text: str) -> None:
        line = shorten(one_line(self.without_secrets(text)), 300)
        self._text, self._answer = self._append(self._text.rstrip(), f"\n[{label}] {line}\n"), ""

    @property
    def answer(self) -> str:
        """What it has said since it last did something."""
        return self.without_secrets(self._answer)

    @property
    def text(self) -> str:
        return self.without_secrets(self._text).strip()[-glimpses.LIMIT :]
