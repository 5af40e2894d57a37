"""The fingerprint of a function: a digest of its code and of all that the code can read.

An edit changes it. Moving the project, or adding a comment or a blank line, does not.
"""

from hotstart._fingerprint.walk import Walk, settle


class PassingStateError(TypeError):
    """What cannot be described may be what a memo, a queue or the like holds only for now."""


def fingerprint(function: object, *others: object) -> bytes:
    """The SHA-256 digest of `function`, and of `others` that it is given at run time.

    It describes this moment: take it again after anything may have changed. Raises TypeError if
    the code reaches something that cannot be described.
    """
    return fingerprint_and_walk(function, *others)[0]


def fingerprint_and_walk(function: object, *others: object) -> tuple[bytes, Walk]:
    walks: list[Walk] = []

    def start() -> Walk:
        walks.append(walk := Walk())
        walk.add_entry_point(function)
        for other in others:
            walk.add(other)
        return walk

    try:
        return settle(start)
    except TypeError as error:
        if walks[-1].has_passing_state:
            raise PassingStateError(*error.args) from None
        raise
