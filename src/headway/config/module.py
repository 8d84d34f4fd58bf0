"""From the files of one directory to a module."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from headway.addresses import quote
from headway.config import grammar, literals
from headway.config.calls import read_call
from headway.config.model import Module
from headway.config.resources import read_resource
from headway.config.section import Section, duplicate
from headway.config.settings import Settings, provider_alias, read_provider
from headway.config.variables import read_output, read_variable
from headway.diagnostics import Diagnostics, HeadwayError, Range, Source, did_you_mean, error, unsupported
from headway.hcl import Attribute, Block, parse_file

_T = TypeVar("_T")
_Name: TypeAlias = tuple[str, ...]
"""A block's labels, and after them a provider's alias."""

_TOFU_SUFFIXES = (".tofu", ".tofu.json")


def is_configuration(file_name: str) -> bool:
    """Editors' backups (`main.tf~`, `#main.tf#`) fail the test of the suffix."""
    return file_name.endswith((".tf", ".tf.json", *_TOFU_SUFFIXES)) and not file_name.startswith(".")


def _is_override(source: Source) -> bool:
    stem = source.name.rpartition("/")[2].removesuffix(".json").removesuffix(".tf")
    return stem == "override" or stem.endswith("_override")


def read_module(directory: str, sources: Sequence[Source], problems: Diagnostics) -> Module:
    """As much of the module as can be read. `problems` is its own, and gets all that is wrong with it."""
    found = _Declarations(problems)
    for source in sorted(sources, key=_is_override):
        found.add_file(source)
    found.settings.check_version()
    resources = [*found.read("resource", read_resource), *found.read("data", read_resource)]
    return Module(
        directory,
        variables={each.name: each for each in found.read("variable", read_variable)},
        locals=found.locals,
        outputs={each.name: each for each in found.read("output", read_output)},
        resources={each.address: each for each in resources},
        calls={each.name: each for each in found.read("module", read_call)},
        providers={each.local: each for each in found.read("provider", read_provider)},
        requirements=found.settings.requirements,
        provider_metas=found.settings.metas,
    )


class _Declarations:
    """The top-level blocks of a module by name, each followed by its overrides."""

    def __init__(self, problems: Diagnostics) -> None:
        self._problems = problems
        self._blocks: dict[str, dict[_Name, list[Block]]] = {type: {} for type in grammar.FILE.blocks}
        self._complete = True
        """Whether every file so far was parsed. An override's base may be in one that was not."""
        self.locals: dict[str, Attribute] = {}
        self.settings = Settings(problems)

    def add_file(self, source: Source) -> None:
        try:
            if source.name.endswith(_TOFU_SUFFIXES):
                raise unsupported(
                    ".tofu files", Range(source, 0, 0), "Give the file a name that ends in .tf."
                )
            content = Section(grammar.FILE, [parse_file(source)], self._problems).layers[0]
        except HeadwayError as failure:
            self._problems.add(*failure.diagnostics)
            self._complete = False
            return
        overriding = _is_override(source)
        for block in content.blocks:
            with self._problems.gathering():
                if block.type == "terraform":
                    self.settings.add(block, overriding=overriding)
                elif block.type == "locals":
                    self._add_locals(block, overriding)
                elif block.type in self._blocks:
                    self._add_block(block, overriding)

    def _add_locals(self, block: Block, overriding: bool) -> None:
        for name, local in block.body.attributes().items():
            with self._problems.gathering():
                literals.identifier(name, "local value name", local.name_range)
                if overriding and name not in self.locals:
                    self._no_base("local value", name, list(self.locals), local.name_range)
                elif name in self.locals and not overriding:
                    raise duplicate(f'local value "{name}"', local.name_range, self.locals[name].name_range)
                self.locals[name] = local

    def _add_block(self, block: Block, overriding: bool) -> None:
        alias = provider_alias(block) if block.type == "provider" else None
        name, declared = (*block.labels, alias) if alias else block.labels, self._blocks[block.type]
        # A provider's default configuration exists even where no block declares it.
        implied = block.type == "provider" and not alias
        if name in declared and not overriding:
            raise duplicate(f"{block.type} {quote('.'.join(name))}", block.range, declared[name][0].range)
        if name in declared or not overriding or implied:
            declared.setdefault(name, []).append(block)
        else:
            self._no_base(
                f"{block.type} block", ".".join(name), [".".join(each) for each in declared], block.range
            )

    def _no_base(self, what: str, name: str, others: Sequence[str], range: Range) -> None:
        if self._complete:
            detail = f"No other file has a {what} named {quote(name)}.{did_you_mean(name, others)}"
            raise error(f"Missing {what} to override", detail, range)

    def read(self, type: str, reader: Callable[[Sequence[Block], Diagnostics], _T]) -> list[_T]:
        found = []
        for blocks in self._blocks[type].values():
            with self._problems.gathering():
                found.append(reader(blocks, self._problems))
        return found
