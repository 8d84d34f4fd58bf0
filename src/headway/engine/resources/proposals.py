"""What a provider is told when it plans an object, and what its answer means. No call is made here."""

from msgspec import Struct

from headway.config.model import ResourceBlock
from headway.engine.resources import ignore_changes
from headway.providers.interface import Answer, RemoteObject
from headway.schema.conform import plan_faults
from headway.schema.model import BlockSchema
from headway.schema.propose import leaving_blocks_open, propose
from headway.schema.secrets import marked, without_write_only, write_only_paths
from headway.values import SENSITIVE, Null, Path, Value, paths_with, plain, same, value_at


class Proposal(Struct, frozen=True):
    """What a provider says that an object will be."""

    planned: RemoteObject
    config: Value
    """What it was told, after `ignore_changes`. Not marked."""
    replace_paths: tuple[Path, ...]


class PlanRequest:
    """About an update of `prior`, or with none, a create. `ignoring` is for `ignore_changes`."""

    def __init__(
        self,
        schema: BlockSchema,
        block: ResourceBlock,
        prior: RemoteObject | None,
        config: Value,
        *,
        ignoring: bool,
    ) -> None:
        self._schema = schema
        self._config = config
        self._old = prior.value if prior else Null(schema.type)
        self._before = plain(self._old)
        self.told = plain(config)
        self._ignored: list[Path] = []
        if ignoring and prior and block.ignore_all_changes:
            self._ignored = [()]
            self.told = ignore_changes.as_configuration(schema, self._before)
        elif ignoring and prior and block.ignore_changes:
            self._ignored = [path for path, _ in block.ignore_changes]
            self.told = ignore_changes.ignoring(self._ignored, self._before, self.told)
        self.asked = leaving_blocks_open(schema, self.told)
        """The configuration for the plan call alone."""
        proposed = propose(schema, self._before, self.asked)
        # The very same value need not be encoded again.
        self.proposed = self._before if same(proposed, self._before) else proposed

    def faults(self, answer: Answer) -> list[str]:
        """The rules of the protocol that the answer breaks."""
        if isinstance(planned := answer.object.value, Null):
            return ["The planned object is null."]
        if answer.legacy:
            return []
        # Ignoring an attribute that only the provider sets does not bind the provider.
        binding = ignore_changes.as_configuration(self._schema, self.asked) if self._ignored else self.asked
        return plan_faults(self._schema, self._before, binding, planned)

    def proposal(self, answer: Answer) -> Proposal:
        planned = answer.object.value
        ignored = self._ignored
        if answer.legacy and ignored:
            # The old SDK changes even what it was told to leave alone.
            planned = (
                self._before if ignored == [()] else ignore_changes.ignoring(ignored, self._before, planned)
            )
        planned = without_write_only(self._schema, planned)
        secret = paths_with(self._config, SENSITIVE)
        if ignored:
            secret = ignore_changes.sensitive_after_ignoring(ignored, self._old, planned, secret)
        remote = RemoteObject(
            marked(self._schema, planned, secret), answer.object.private, answer.object.identity
        )
        return Proposal(remote, self.told, self._replace_paths(answer, planned))

    def _replace_paths(self, answer: Answer, planned: Value) -> tuple[Path, ...]:
        """Of the paths that the provider says force a replacement, those that really change."""
        if not answer.requires_replace or isinstance(self._before, Null):
            return ()
        write_only = write_only_paths(self._schema, self.told)

        def changes(path: Path) -> bool:
            old, new = (value_at(side, path) for side in (self._before, planned))
            if old is None or new is None or isinstance(old, Null):
                return not all(side is None or isinstance(side, Null) for side in (old, new))
            return not same(old, new)

        return tuple(p for p in dict.fromkeys(answer.requires_replace) if p in write_only or changes(p))
