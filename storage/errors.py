"""Errors whose message is fit to show to a user as it stands."""


class LakeError(Exception):
    """The lake cannot be read or published."""


class LakeCallError(LakeError):
    """The caller asked for something wrong: a lake that is not there, or a bad query."""


class NewerFormatError(LakeError):
    """The lake was written by a later venet. This one must neither read nor change it."""
