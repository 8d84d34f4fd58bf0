"""Evaluating the blocks that need no provider. Validation, planning and applying all share this."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from headway.addresses import format_module
from headway.config.inputs import final_value
from headway.config.model import Condition, Output
from headway.diagnostics import Diagnostics, HeadwayError, Range, error
from headway.engine.nodes import LocalNode, Node, OutputNode, ValidationNode, VariableNode
from headway.engine.scope import Frame, InstanceScope
from headway.hcl import Scope
from headway.values import BOOL, SENSITIVE, STRING, Null, Unknown, Value, all_marks, mark, unmark
from headway.values.convert import ConversionError, convert
from headway.values.json import to_data


def evaluate(node: Node, frame: Frame) -> None:
    """Give the frame the value of a variable, local or output, or check a variable's rules."""
    with concerning(format_module(frame.address)):
        match node:
            case LocalNode(local=local):
                frame.locals[local.name] = local.expression.evaluate(frame)
            case OutputNode(output=output):
                frame.outputs[output.name] = _output_value(output, frame)
            case VariableNode() if frame.parent:
                scope = InstanceScope(frame.parent, frame.address[-1][1], frame.each_value)
                frame.variables[node.variable.name] = argument_value(node, scope)
            case ValidationNode(subject=subject):
                given_at = subject.argument.expression.range if subject.argument else None
                found = Diagnostics()
                for rule in subject.variable.validations:
                    with found.gathering():
                        check(rule, frame, f'Invalid value for variable "{subject.variable.name}"', given_at)
                found.raise_errors()


def argument_value(node: VariableNode, scope: Scope) -> Value:
    """The value that a module call gives to one of the child's variables."""
    if node.argument is None:
        return final_value(node.variable, None, node.range)
    return final_value(
        node.variable, node.argument.expression.evaluate(scope), node.argument.expression.range
    )


def set_root_variables(root: Frame, values: Mapping[str, Value]) -> None:
    for name, variable in root.node.module.variables.items():
        root.variables[name] = mark(values[name], SENSITIVE) if variable.sensitive else values[name]


def _output_value(output: Output, frame: Frame) -> Value:
    value = output.value.evaluate(frame)
    if not frame.node.path:
        try:
            to_data(value)
        except ValueError as problem:
            raise error(
                "Output cannot be stored", f"The state is JSON, and {problem}.", output.range
            ) from None
    if output.sensitive:
        return mark(value, SENSITIVE)
    if not frame.node.path and all_marks(value) & SENSITIVE:
        raise error(
            "Output refers to sensitive values",
            f'The output "{output.name}" holds a sensitive value, or is made from one. To export it all the '
            "same, add sensitive = true to the output block.",
            output.range,
        )
    return value


def check(rule: Condition, scope: Scope, summary: str, range: Range | None = None) -> None:
    """Raise if a condition is false. One that is not known yet passes for now."""
    try:
        holds = convert(unmark(rule.condition.evaluate(scope))[0], BOOL)
    except ConversionError:
        holds = Null()
    if isinstance(holds, Null):
        raise error("Invalid condition result", "A condition must be true or false.", rule.condition.range)
    if holds is False:
        message = _message(rule, scope)
        if range:
            message += f"\n\nThe rule is at {rule.range}."
        raise error(summary, message, range or rule.condition.range)


def _message(rule: Condition, scope: Scope) -> str:
    try:
        message = convert(rule.error_message.evaluate(scope), STRING)
    except ConversionError:
        message = Null()
    if isinstance(message, str):
        return message.strip()
    if isinstance(message, Null):
        raise error("Invalid error message", "An error_message must be a string.", rule.error_message.range)
    why = "is not known yet" if isinstance(message, Unknown) else "holds a sensitive value"
    return f"The condition is false. Its error message is not shown, because it {why}."


@contextmanager
def concerning(address: object) -> Iterator[None]:
    """Name the instance in the errors that the body raises."""
    try:
        yield
    except HeadwayError as failure:
        named = (
            each if each.address else replace(each, address=str(address)) for each in failure.diagnostics
        )
        raise HeadwayError(named) from None
