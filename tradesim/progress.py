"""How long work tells its caller how it is going."""


class Progress:
    """This one says nothing. The command line has one that draws bars."""

    def say(self, message: str) -> None:
        """Something that the user should still see afterwards."""

    def advance(self, task: str, done: int, total: int, status: str = "") -> None:
        """``task`` has done ``done`` of its ``total`` units of work."""


SILENT = Progress()
