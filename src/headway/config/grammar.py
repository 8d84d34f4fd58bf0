"""What each kind of block may hold, and what the peers accept there that headway refuses."""

from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct

from headway.hcl import Shape


class Refusal(Struct, frozen=True):
    feature: str
    """Completes "headway does not support ..."."""
    labels: tuple[str, ...] | None = None
    """Those of a block. An argument has `None`."""
    unless_false: bool = False
    """The argument asks for nothing when it is false."""


class Grammar(Struct, frozen=True, dict=True):
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    blocks: Mapping[str, tuple[str, ...]] = {}
    refused: Mapping[str, Refusal] = {}
    open: bool = False
    """Whatever else it holds is for a provider, a provisioner or a module to read."""

    @cached_property
    def shape(self) -> Shape:
        """Requires nothing, since an override may leave out what its base has."""
        arguments = [name for name, each in self.refused.items() if each.labels is None]
        blocks = {name: each.labels for name, each in self.refused.items() if each.labels is not None}
        escape = {ESCAPE: ()} if self.open else {}
        return Shape((), (*self.required, *self.optional, *arguments), {**self.blocks, **blocks, **escape})


ESCAPE = "_"
"""What this block holds goes to the provider or the module, even if the language has a use for its name."""


def _block(type: str, *labels: str) -> dict[str, Refusal]:
    return {type: Refusal(f'"{type}" blocks', labels)}


def _argument(name: str, where: str, *, unless_false: bool = False) -> dict[str, Refusal]:
    return {name: Refusal(f'"{name}" {where}', unless_false=unless_false)}


FILE = Grammar(
    blocks={
        "terraform": (),
        "provider": ("name",),
        "variable": ("name",),
        "locals": (),
        "output": ("name",),
        "module": ("name",),
        "resource": ("type", "name"),
        "data": ("type", "name"),
    },
    refused={
        **_block("moved"),
        **_block("removed"),
        **_block("import"),
        **_block("check", "name"),
        **_block("ephemeral", "type", "name"),
        **_block("action", "type", "name"),
    },
)

TERRAFORM = Grammar(
    optional=("required_version", "language"),
    blocks={"required_providers": (), "provider_meta": ("provider",)},
    refused={
        **_block("backend", "type"),
        **_block("cloud"),
        **_block("state_store", "type"),
        **_block("encryption"),
        **_argument("experiments", "in a terraform block"),
    },
)

PROVIDER = Grammar(
    optional=("alias", "version", "count", "depends_on", "source"),
    refused=_argument("for_each", "on a provider"),
    open=True,
)

VARIABLE = Grammar(
    optional=("type", "default", "description", "sensitive", "nullable"),
    blocks={"validation": ()},
    refused={
        **_argument("ephemeral", "on a variable", unless_false=True),
        **_argument("const", "on a variable", unless_false=True),
        **_argument("deprecated", "on a variable"),
    },
)

CONDITION = Grammar(required=("condition", "error_message"))

OUTPUT = Grammar(
    required=("value",),
    optional=("description", "sensitive", "depends_on"),
    refused={
        **_block("precondition"),
        **_argument("ephemeral", "on an output", unless_false=True),
        **_argument("deprecated", "on an output"),
        **_argument("type", "on an output"),
    },
)

MODULE = Grammar(
    required=("source",),
    optional=("count", "for_each", "depends_on", "providers"),
    blocks={"lifecycle": ()},
    refused={
        **_argument("version", "on a module call"),
        **_argument("ignore_nested_deprecations", "on a module call", unless_false=True),
    },
    open=True,
)

MODULE_LIFECYCLE = Grammar(refused=_argument("enabled", "in a lifecycle block"))

DATA = Grammar(optional=("count", "for_each", "depends_on", "provider"), blocks={"lifecycle": ()}, open=True)

DATA_LIFECYCLE = Grammar(
    refused={**MODULE_LIFECYCLE.refused, **_block("precondition"), **_block("postcondition")}
)

RESOURCE = Grammar(
    optional=DATA.optional,
    blocks={"lifecycle": (), "provisioner": ("type",)},
    refused=_block("connection"),
    open=True,
)

RESOURCE_LIFECYCLE = Grammar(
    optional=("create_before_destroy", "ignore_changes"),
    refused={
        **DATA_LIFECYCLE.refused,
        **_block("action_trigger"),
        **_argument("prevent_destroy", "in a lifecycle block", unless_false=True),
        **_argument("replace_triggered_by", "in a lifecycle block"),
    },
)

PROVISIONER = Grammar(optional=("when", "on_failure"), refused=_block("connection"), open=True)

PROVISIONER_TYPES = ("local-exec",)
