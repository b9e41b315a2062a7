"""Makes every failure a tenon.Error."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from ._native import Error

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def raising_errors(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """An argument of the wrong kind makes nanobind or NumPy raise exceptions of their own, which become the cause."""

    @functools.wraps(function)
    def checked(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except MemoryError as cause:
            raise Error("out of memory") from cause
        except (TypeError, ValueError, RuntimeError, AttributeError, OverflowError) as cause:
            name = function.__qualname__.removesuffix(".__init__")
            raise Error(f"an argument of {name} is not of the kind that help(tenon.{name}) shows") from cause

    return checked
