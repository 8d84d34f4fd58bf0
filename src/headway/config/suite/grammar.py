"""What each block of a test file may hold."""

from collections.abc import Mapping

from headway.config.grammar import Grammar, Refusal

OVERRIDES: Mapping[str, tuple[str, ...]] = {
    "override_resource": (),
    "override_data": (),
    "override_module": (),
}

_SKIP_CLEANUP = {"skip_cleanup": Refusal('"skip_cleanup" in a test file', unless_false=True)}

FILE = Grammar(
    blocks={
        "run": ("name",),
        "variables": (),
        "variable": ("name",),
        "provider": ("name",),
        "mock_provider": ("name",),
        "test": (),
        **OVERRIDES,
    }
)

TEST = Grammar(optional=("parallel",), refused=_SKIP_CLEANUP)

RUN = Grammar(
    optional=("command", "providers", "expect_failures", "state_key", "parallel"),
    blocks={"plan_options": (), "variables": (), "module": (), "assert": (), **OVERRIDES},
    refused={**_SKIP_CLEANUP, "backend": Refusal('"backend" blocks in a run', ("type",))},
)

PLAN_OPTIONS = Grammar(optional=("mode", "refresh", "replace", "target"))

MODULE = Grammar(required=("source",), optional=("version",))

MOCK_FILE = Grammar(
    blocks={"mock_resource": ("type",), "mock_data": ("type",), "override_resource": (), "override_data": ()}
)

MOCK_PROVIDER = Grammar(optional=("alias", "for_each", "source", "override_during"), blocks=MOCK_FILE.blocks)

MOCK_TYPE = Grammar(optional=("defaults", "override_during"))

OVERRIDE = Grammar(required=("target",), optional=("values", "override_during"))

OVERRIDE_MODULE = Grammar(required=("target",), optional=("outputs", "override_during"))
