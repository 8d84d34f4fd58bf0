"""Functions that providers offer, called as `provider::NAME::FUNCTION`."""

from collections.abc import Iterable, Mapping

from headway.addresses import ProviderSource
from headway.config.model import Module
from headway.diagnostics import Range, error
from headway.engine.providers.pool import ProviderPool
from headway.hcl import Function

ProviderFunctions = Mapping[ProviderSource, Mapping[str, Function]]


def provider_of(name: str, module: Module, range: Range | None = None) -> ProviderSource:
    local = name.split("::")[1]
    if local not in module.requirements:
        detail = f'To call its functions, this module must list "{local}" under required_providers.'
        raise error("Unknown function provider", detail, range)
    return module.requirements[local].source


async def load_functions(pool: ProviderPool, sources: Iterable[ProviderSource]) -> ProviderFunctions:
    found = {}
    for source in sources:
        from headway.engine.providers.callables import as_callable

        found[source] = {name: as_callable(each) for name, each in (await pool.functions(source)).items()}
    return found
