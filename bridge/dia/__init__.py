"""Mail, file claims and tasks between coding-agent sessions. Start with `dia.Client`."""

__version__ = "0.2.0"
__all__ = ["Claim", "Client", "DiaError", "Message", "Posted", "Session", "Task"]

# Every command imports this package, so the API loads only when it is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from dia.api import Claim, Client, DiaError, Message, Posted, Session, Task
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'dia' has no attribute {name!r}")
        from dia import api

        return getattr(api, name)

    def __dir__():
        return [*__all__, "__version__"]
