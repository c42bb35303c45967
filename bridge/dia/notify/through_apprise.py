"""A program that sends one notification: a JSON list of URL, title and body on stdin."""

import logging
import sys

import orjson


class _LastWarning(logging.Handler):
    """Apprise says why it failed only in its log."""

    text = "the service refused it"

    def emit(self, record: logging.LogRecord) -> None:
        self.text = record.getMessage()


def main() -> str | None:
    url, title, body = orjson.loads(sys.stdin.buffer.read())
    try:
        import apprise
    except ImportError:
        return "Apprise is not installed"
    warning = _LastWarning(logging.WARNING)
    logging.getLogger("apprise").addHandler(warning)
    services = apprise.Apprise()
    if services.add(url) and services.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
        return None
    return warning.text.replace(url, "the address")


if __name__ == "__main__":
    sys.exit(main())
