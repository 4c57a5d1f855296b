"""Errors whose message gives the cause and the remedy, and is fit to show to a user as it stands."""


class VenetError(Exception):
    """The work could not be done this time. It may succeed later with the same input."""


class InputError(VenetError):
    """The input is at fault, so trying again is pointless until it changes."""


class CallError(VenetError):
    """The caller asked for something wrong: a missing source, an unknown model, a bad setting."""


class RunError(VenetError):
    """The whole run has to stop. It is never recorded as the failure of one item or one source."""
