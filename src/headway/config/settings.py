"""`terraform` and `provider` blocks."""

from collections.abc import Sequence

from headway.addresses import ProviderSource, quote
from headway.config import grammar, literals
from headway.config.model import (
    BackendBlock,
    EncryptionBlock,
    LocalProvider,
    ProviderBlock,
    Requirement,
    implied_source,
)
from headway.config.section import Section, duplicate
from headway.diagnostics import Diagnostics, Range, did_you_mean, error, unsupported, warning
from headway.hcl import Attribute, Block, Body, Expression, Shape, constant
from headway.values.versions import Constraints, Version
from headway.version import LANGUAGE_LEVEL

_REQUIREMENT_KEYS = ("source", "version", "configuration_aliases")


class Settings:
    """What all the `terraform` blocks of a module say together. Those of override files are added last."""

    def __init__(self, problems: Diagnostics, state_given: bool = False) -> None:
        self._problems = problems
        self._grammar = grammar.TERRAFORM_WITH_STATE_GIVEN if state_given else grammar.TERRAFORM
        self._declared: dict[tuple[str, ...], Range] = {}
        self._versions: list[Expression] = []
        self.requirements: dict[str, Requirement] = {}
        self.metas: dict[str, Body] = {}
        self.backend: BackendBlock | None = None
        self.encryption: EncryptionBlock | None = None

    def add(self, block: Block, *, overriding: bool) -> None:
        section = Section(self._grammar, [block.body], self._problems)
        section.keyword("language", ("TF2021",))
        if version := section.arguments.get("required_version"):
            self._versions = [*(() if overriding else self._versions), version.expression]
        for inner in section.blocks("backend"):
            if self.backend and not overriding:
                section.report(duplicate("backend configuration", inner.range, self.backend.range))
            self.backend = BackendBlock(inner.labels[0], inner.body, inner.range)
        for inner in section.blocks("encryption"):
            from headway.config.encryption import overridden, read_encryption

            with self._problems.gathering():
                if self.encryption and not overriding:
                    raise duplicate("encryption configuration", inner.range, self.encryption.range)
                read = read_encryption(inner.body, inner.range)
                self.encryption = overridden(self.encryption, read) if self.encryption else read
        for inner in (*section.blocks("required_providers"), *section.blocks("provider_meta")):
            with self._problems.gathering():
                first = self._declared.setdefault((inner.type, *inner.labels), inner.range)
                if first is not inner.range and not overriding:
                    raise duplicate(f"{inner.type} block", inner.range, first)
                if inner.type == "provider_meta":
                    self.metas[literals.provider_name(inner.labels[0], inner.range)] = inner.body
                    for argument in inner.body.attributes().values():
                        constant(argument.expression)
                else:
                    self._require(inner.body)

    def add_language(self, block: Block, *, overriding: bool) -> None:
        """Of `compatible_with`, only `opentofu` counts. Its other arguments are for other programs."""
        section = Section(grammar.LANGUAGE, [block.body], self._problems)
        section.keyword("edition", ("tofu2024",))
        if (listed := section.arguments.get("experiments")) and literals.items(listed.expression, "keywords"):
            section.report(unsupported("language experiments", listed.expression.range))
        for inner in section.blocks("compatible_with"):
            if version := inner.body.partial(Shape(optional=("opentofu",)))[0].attributes.get("opentofu"):
                self._versions = [*(() if overriding else self._versions), version.expression]

    def _require(self, body: Body) -> None:
        for name, entry in body.attributes().items():
            with self._problems.gathering():
                self.requirements[name] = _requirement(entry, self._problems)

    def check_version(self) -> None:
        """Only a warning: the constraint is about another program, and what we lack is refused by name."""
        for expression in self._versions:
            with self._problems.gathering():
                written = literals.constraints(expression)
                if not Constraints.parse_for_module(written).allows(Version.parse(LANGUAGE_LEVEL)):
                    detail = (
                        f"This module asks for version {written}, and headway speaks the language of "
                        f"version {LANGUAGE_LEVEL}. It goes on, and refuses by name whatever it lacks."
                    )
                    self._problems.add(warning("Unmet required_version", detail, expression.range))


def _requirement(entry: Attribute, problems: Diagnostics) -> Requirement:
    name = literals.provider_name(entry.name, entry.name_range)
    range = entry.name_range
    pairs = entry.expression.as_map()
    if pairs is None:
        return Requirement(implied_source(name), range, literals.constraints(entry.expression))
    given = {}
    for key, value in pairs:
        word = key.as_keyword() or literals.text(key)
        if word not in _REQUIREMENT_KEYS:
            hint = did_you_mean(word, _REQUIREMENT_KEYS)
            detail = (
                f"An entry has only source, version and configuration_aliases, and no {quote(word)}.{hint}"
            )
            raise error("Invalid required_providers entry", detail, key.range)
        given[word] = value
    source = _source(given["source"]) if "source" in given else implied_source(name)
    versions = literals.constraints(given["version"]) if "version" in given else ""
    aliases = (
        _aliases(name, given["configuration_aliases"], problems) if "configuration_aliases" in given else ()
    )
    return Requirement(source, range, versions, aliases)


def _source(expression: Expression) -> ProviderSource:
    written = literals.text(expression)
    try:
        return ProviderSource.parse(written)
    except ValueError as failure:
        raise error(
            "Invalid provider source", f"{quote(written)} cannot be read: {failure}.", expression.range
        ) from None


def _aliases(name: str, expression: Expression, problems: Diagnostics) -> list[str]:
    aliases = []
    for item in literals.items(expression, "provider configurations"):
        local = literals.provider_reference(item, problems)
        if local.name != name:
            detail = (
                f"The aliases of this entry start with its own name, as in {name}.{local.alias or 'other'}."
            )
            raise error("Invalid configuration_aliases value", detail, item.range)
        aliases.append(local.alias or "")
    return aliases


def provider_alias(block: Block) -> str | None:
    """The alias is part of a provider block's name, so it is needed before overrides can be matched."""
    argument = block.body.partial(Shape(optional=("alias",)))[0].attributes.get("alias")
    if argument is None:
        return None
    return literals.identifier(
        literals.text(argument.expression), "provider alias", argument.expression.range
    )


def read_provider(blocks: Sequence[Block], problems: Diagnostics) -> ProviderBlock:
    section = Section(grammar.PROVIDER, [block.body for block in blocks], problems)
    for name in ("count", "depends_on", "source"):
        if argument := section.arguments.get(name):
            detail = (
                f'"{name}" is reserved in a provider block. If it is for the provider, put it in a _ block.'
            )
            section.report(error("Reserved argument name in provider block", detail, argument.name_range))
    if argument := section.arguments.get("version"):
        summary = "Version constraints inside provider configuration blocks are deprecated"
        problems.add(warning(summary, "Move it to the required_providers block.", argument.name_range))
    range = blocks[0].range
    local = LocalProvider(literals.provider_name(blocks[0].labels[0], range), provider_alias(blocks[0]))
    for_each = section.unoverridden("for_each")
    if for_each and not local.alias:
        detail = "A provider's default configuration has one instance. Give this block an alias."
        section.report(error('Alias required when using "for_each"', detail, for_each.range))
    return ProviderBlock(
        local, range, section.rest, section.read("version", literals.constraints, ""), for_each
    )
