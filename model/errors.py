"""Faults that the user can put right."""


class UserError(Exception):
    """Its message names the cause and the fix, and is shown without a traceback."""


class UnknownIdError(UserError):
    """Nothing in the store has that id."""


class TooLittleDataError(UserError):
    """There is not enough to learn from or to evaluate on."""


class EmptyStoreError(UserError):
    def __init__(self) -> None:
        super().__init__(
            "The store is empty. Load AIS files with `clais ingest FILE`, or POST /trajectories."
        )


class TooMuchWorkError(UserError):
    """A request ran past its time limit."""


class NotYetError(UserError):
    """The same request will succeed once some background work is done."""


class AnswerTooLargeError(UserError):
    """An answer would pass the limit on its size."""
