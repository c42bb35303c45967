from tests.hosts.drivers.opencode import Opencode1, OpencodeSession


class KiloSession(OpencodeSession):
    def is_planning(self):
        screen = self.screen()
        return "Plan ·" in screen and "Code ·" not in screen


class Kilo(Opencode1):
    name = family = "kilo"
    program = "node_modules/.bin/kilo"
    session_header = "x-session-affinity"
    session_class = KiloSession
    slowness = 3
    # It asks for a title only some turns later.
    lacks = frozenset({"title"})

    def __init__(self, world):
        super().__init__(world, snapshot=False, permission={"bash": {"*": "allow", "touch guarded*": "ask"}})
