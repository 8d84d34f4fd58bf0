"""The value of one variable, output or resource block, with the rules that it must keep."""

from collections.abc import Mapping

from msgspec.structs import replace

from headway.addresses import Mode
from headway.config.inputs import final_value
from headway.config.model import Output, ResourceBlock
from headway.config.variables import unsuitable
from headway.diagnostics import HeadwayError, Range, error
from headway.engine.evaluation.scope import Frame, InstanceScope, marks_of
from headway.engine.evaluation.settled import with_settled_files
from headway.engine.graph.nodes import (
    BlockNode,
    VariableNode,
)
from headway.hcl import Expression, Scope
from headway.schema.model import AttributeSchema, BlockSchema
from headway.values import (
    BOOL,
    EPHEMERAL,
    SENSITIVE,
    Marks,
    Null,
    Path,
    Value,
    all_marks,
    format_path,
    has_marks,
    mark,
    paths_with,
    plain,
)
from headway.values.convert import ConversionError, convert
from headway.values.json import to_data


def argument_value(node: VariableNode, scope: InstanceScope) -> Value:
    """The value that a module call gives to one of the child's variables."""
    if node.argument is None:
        return final_value(node.variable, None, node.range)
    expression = node.argument.expression
    value = expression.evaluate(with_settled_files(scope, node, expression.calls()))
    range = expression.range
    if not node.variable.ephemeral and all_marks(value) & EPHEMERAL:
        raise _not_ephemeral(f'The variable "{node.variable.name}"', range)
    return final_value(node.variable, value, range)


def set_root_variables(root: Frame, values: Mapping[str, Value]) -> None:
    for name, variable in root.node.module.variables.items():
        root.variables[name] = mark(values[name], marks_of(variable))


def configuration(node: BlockNode, scope: InstanceScope, *, settled: bool = False) -> Value:
    """The arguments of one instance. An ephemeral value may stand only where it is never stored.

    With `settled`, it may take over what an earlier instance of the block has read from the disk.
    """
    config = node.decoder.evaluate(with_settled_files(scope, node, node.decoder.calls) if settled else scope)
    mode = node.address.resource.mode
    if (
        mode not in (Mode.EPHEMERAL, Mode.LIST)
        and has_marks(config)
        and (paths := paths_with(config, EPHEMERAL))
    ):
        for path in paths:
            if mode is Mode.DATA or not _is_write_only(node.schema.block, path):
                place = "plan" if node.is_action else "state"
                detail = f'"{format_path(path)}" is not write-only, so it would be kept in the {place}.'
                raise error("Invalid use of ephemeral value", detail, node.decoder.range_of(path))
    return config


def prevents_destroy(block: ResourceBlock, scope: Scope) -> bool:
    """Raises unless `prevent_destroy` is known, since nothing may be destroyed on a guess."""
    expression = block.prevent_destroy
    if isinstance(expression, bool):
        return expression
    value = prevent_destroy_value(expression, scope)
    if not isinstance(value, bool):
        detail = (
            f"The plan would destroy an instance of {block.address}, and whether it may is not known. The "
            "value must be known while planning, also for a module instance that is being removed."
        )
        raise error("Invalid value for prevent_destroy", detail, expression.range)
    return value


def prevent_destroy_value(expression: Expression, scope: Scope) -> Value:
    try:
        value = convert(plain(expression.evaluate(scope)), BOOL)
    except ConversionError:
        value = Null()
    if isinstance(value, Null):
        raise error("Invalid value for prevent_destroy", "It must be true or false.", expression.range)
    return value


def _is_write_only(schema: BlockSchema, path: Path) -> bool:
    return any(isinstance(each, AttributeSchema) and each.write_only for each in schema.members_along(path))


def output_value(output: Output, frame: Frame) -> Value:
    value = output.value.evaluate(frame)
    if output.constraint:
        try:
            value = output.constraint.convert(value)
        except ConversionError as failure:
            subject = f'The value of the output "{output.name}"'
            secret = has_marks(value) or output.sensitive
            raise unsuitable("Invalid output value", subject, failure, output.value.range, secret) from None
    marks = all_marks(value)
    if marks & EPHEMERAL and not output.ephemeral:
        raise _not_ephemeral(f'The output "{output.name}"', output.value.range)
    if not frame.node.path:
        _check_storable(output, value, marks)
    return mark(value, marks_of(output))


def _check_storable(output: Output, value: Value, marks: Marks) -> None:
    if marks & SENSITIVE and not output.sensitive:
        raise error(
            "Output refers to sensitive values",
            f'The output "{output.name}" holds a sensitive value, or is made from one. To export it all the '
            "same, add sensitive = true to the output block.",
            output.range,
        )
    try:
        to_data(value)
    except ValueError as problem:
        raise error("Output cannot be stored", f"The state is JSON, and {problem}.", output.range) from None


def _not_ephemeral(subject: str, range: Range) -> HeadwayError:
    detail = f"{subject} is not declared with ephemeral = true, so it cannot take an ephemeral value."
    return error("Ephemeral value not allowed", detail, range)


class concerning:
    """Names the instance in the errors that the body raises. It is a class since that is cheap to enter."""

    def __init__(self, address: object) -> None:
        self._address = address

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, failure: BaseException | None, trace: object) -> None:
        if isinstance(failure, HeadwayError):
            name = str(self._address)
            named = (each if each.address else replace(each, address=name) for each in failure.diagnostics)
            raise HeadwayError(named) from None
