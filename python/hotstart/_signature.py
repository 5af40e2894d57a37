"""A callable's own parameters, through `inspect`, which plain functions in memory do without."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature

_ANYTHING = Signature(
    [Parameter("args", Parameter.VAR_POSITIONAL), Parameter("kwargs", Parameter.VAR_KEYWORD)]
)


def own_signature(function: Callable[..., object]) -> Signature:
    """What `function` itself takes, whatever it wraps or claims to take."""
    if getattr(function, "__signature__", None) is not None:
        return _ANYTHING
    try:
        return signature(function, follow_wrapped=False)
    except ValueError:  # Many native functions declare none.
        return _ANYTHING


def parameter_names(
    function: Callable[..., object],
) -> tuple[tuple[str, ...], tuple[str, ...], str | None, str | None]:
    """The named parameters, those of them that may come by position, `*args` and `**kwargs`."""
    parameters = own_signature(function).parameters.values()

    def of_kind(*kinds: object) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in parameters if parameter.kind in kinds)

    positional = of_kind(Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    return (
        positional + of_kind(Parameter.KEYWORD_ONLY),
        positional,
        next(iter(of_kind(Parameter.VAR_POSITIONAL)), None),
        next(iter(of_kind(Parameter.VAR_KEYWORD)), None),
    )
