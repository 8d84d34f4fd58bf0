"""Which providers' logs can be read for status, and the only fields of them that are."""

from collections.abc import Mapping

from msgspec import Struct

from headway.addresses import ProviderSource


class Rule(Struct, frozen=True):
    level: str
    """At which the provider logs its API calls."""
    fields: Mapping[str, str]
    """The allow-list: the provider's name for each field of a `Record` that it has."""
    tag_attribute: str | None = None
    """A list of strings in `provider_meta`, which the provider adds to the `user_agent` that it logs."""
    tagged_calls: frozenset[str] = frozenset()
    """The calls of the plugin protocol in which it does that for every type of resource."""


RULES: Mapping[ProviderSource, Rule] = {
    ProviderSource.parse("hashicorp/aws"): Rule(
        level="DEBUG",
        fields={
            "service": "rpc.service",
            "operation": "rpc.method",
            "user_agent": "http.user_agent",
            "attempt": "http.resend_count",
            "http_status": "http.status_code",
        },
        tag_attribute="user_agent",
        tagged_calls=frozenset({"ReadResource", "PlanResourceChange", "ApplyResourceChange"}),
    ),
}


def rule_for(source: ProviderSource, environment: Mapping[str, str]) -> Rule | None:
    return None if environment.get("HEADWAY_INFER_STATUS") == "0" else RULES.get(source)
