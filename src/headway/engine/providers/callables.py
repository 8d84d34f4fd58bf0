"""A provider's function as one that expressions can call, with the same checks as a built-in one."""

import sys
from functools import partial

from headway.functions.builtin import Builtin, Refusal, Signature, Takes
from headway.hcl import CallError, Function
from headway.schema.model import Parameter, ProviderFunction
from headway.values import Value


def as_callable(function: ProviderFunction) -> Function:
    parameters = [*function.parameters, *filter(None, [function.variadic])]
    fixed = len(function.parameters)
    counts = range(fixed, sys.maxsize if function.variadic else fixed + 1)
    signature = Signature([each.name for each in parameters], counts)
    return Builtin(
        partial(_call, function), list(map(_takes, parameters)), function.returns, True, signature
    ).bind({})


def _takes(parameter: Parameter) -> Takes:
    unknown = parameter.allow_unknown
    return Takes(
        parameter.type, null=parameter.allow_null, unknown=unknown, untyped=unknown, whole=not unknown
    )


def _call(function: ProviderFunction, *arguments: Value) -> Value:
    try:
        return function.call(arguments)
    except CallError as failure:
        # The provider's words may quote an argument.
        raise Refusal("the provider refused", failure.argument, failure.message) from None
