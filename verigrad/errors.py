"""The errors that callers tell apart."""


class UserError(Exception):
    """Something that the user can fix. The message names the cause and the fix, and is shown without a traceback."""


class CheckerFault(Exception):
    """A checker broke for a reason that is not the completion's. It is retried, then reported, and never scored."""
