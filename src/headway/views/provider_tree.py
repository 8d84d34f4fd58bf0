"""Which module needs which provider, drawn as the peers draw it."""

from collections.abc import Iterator, Mapping, Sequence

from headway.addresses import ProviderSource
from headway.config.model import Config, Module, ModuleNode
from headway.values.versions import Constraints
from headway.views.style import visible


def render_providers(
    config: Config, stored: Sequence[ProviderSource], spelled: Mapping[ProviderSource, ProviderSource]
) -> str:
    """`stored` are the state's providers. `spelled` gives a provider the host that this directory uses."""
    lines = ["", "Providers required by configuration:", ".", *_branches(config.root, spelled), ""]
    if stored:
        lines += ["Providers required by state:", ""]
        lines += [f"    provider[{source}]\n" for source in sorted(stored, key=str)]
    return visible("\n".join(lines)) + "\n"


def _branches(node: ModuleNode, spelled: Mapping[ProviderSource, ProviderSource]) -> Iterator[str]:
    leaves = sorted(
        f"provider[{spelled.get(source, source)}] {Constraints.all_of(versions)}".rstrip()
        for source, versions in _needs(node.module).items()
    )
    branches = [[leaf] for leaf in leaves]
    branches += [
        [f"module.{name}", *_branches(node.children[name], spelled)] for name in sorted(node.children)
    ]
    for number, (head, *rest) in enumerate(branches, 1):
        fork, stem = ("└── ", "    ") if number == len(branches) else ("├── ", "│\u00a0\u00a0 ")
        yield fork + head
        yield from (stem + line for line in rest)


def _needs(module: Module) -> dict[ProviderSource, list[str]]:
    named = [
        *((name, each.versions) for name, each in module.requirements.items()),
        *((local.name, each.versions) for local, each in module.providers.items()),
        *((each.provider.name, "") for each in module.resources.values()),
        *(
            (each.local_provider.name, "")
            for each in module.imports
            if not each.block.module and each.block.resource not in module.resources
        ),
    ]
    needs: dict[ProviderSource, list[str]] = {}
    for name, versions in named:
        needs.setdefault(module.source_of(name), []).extend(filter(None, [versions]))
    return needs
