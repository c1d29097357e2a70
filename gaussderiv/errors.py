"""Every way in which gaussderiv says no."""


class InputError(ValueError):
    """Bad input. `at` is the offset of the fault in the text being read, where there is one."""

    def __init__(self, message: str, at: int | None = None) -> None:
        super().__init__(message)
        self.at = at
        self.place: tuple[int, str] | None = None  # the column and the bare message, once shown


class LimitError(InputError):
    """Input past a stated limit."""


class Stuck(Exception):
    """A method cannot go on. The message names what stopped it."""


class Refuted(AssertionError):
    """A claim or a step is false."""


class Unchecked(AssertionError):
    """A claim or a step could not be evaluated, which is never a pass."""
