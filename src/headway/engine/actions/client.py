"""The provider calls for one instance of an action, with its secrets kept out of all that they say."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from headway.addresses import Address
from headway.diagnostics import Diagnostics
from headway.engine.evaluation.blocks import configuration
from headway.engine.evaluation.scope import InstanceScope
from headway.engine.graph.nodes import BlockNode
from headway.engine.resources.answers import AnswerChecker
from headway.engine.resources.client import ResourceClient
from headway.schema.secrets import marked, without_write_only
from headway.values import SENSITIVE, Value, has_marks, paths_with, plain
from headway.values.secrets import SHORT, marked_texts, masker

HIDDEN = "(progress is hidden, since the action's configuration has sensitive values)"
_WORD = re.compile(r"""[^\s"'=;,]+""")


class ActionClient:
    def __init__(
        self,
        client: ResourceClient,
        address: Address,
        scope: InstanceScope,
        warnings: Diagnostics,
        planned: Value | None = None,
    ) -> None:
        """With `planned`, those are its arguments, and nothing is evaluated."""
        assert isinstance(client.node, BlockNode)
        self._client = client
        self._node = client.node
        self._address = address
        self.scope = scope
        self._traversals = self._node.decoder.traversals if planned is None else ()
        self.config = configuration(self._node, scope) if planned is None else planned
        self._answers = AnswerChecker(self._node, lambda: self._secrets, warnings)

    @cached_property
    def planned_config(self) -> Value:
        """The action's arguments, as a plan may hold them."""
        schema = self._node.schema.block
        bare = without_write_only(schema, plain(self.config))
        return marked(schema, bare, paths_with(self.config, SENSITIVE))

    async def plan(self) -> None:
        await self._validate(self._address)
        provider = await self._client.connect(self._address)
        call = provider.plan_action(self._address.resource.type, plain(self.config))
        await self._answers.accepted(self._address, call)

    async def invoke(self, subject: Address, on_progress: Callable[[str], None]) -> None:
        """Errors are about `subject`, as the events of the run are."""
        mask = masker(self._secrets)
        said_hidden = False

        def tell(message: str) -> None:
            nonlocal said_hidden
            # Only the whole of a marked argument is known to be secret, and it may be repeated in any form.
            if not has_marks(self.config):
                on_progress(mask(message))
            elif not said_hidden:
                said_hidden = True
                on_progress(HIDDEN)

        await self._validate(subject)
        provider = await self._client.connect(self._address)
        call = provider.invoke(self._address.resource.type, plain(self.config), tell)
        await self._answers.accepted(subject, call)

    async def _validate(self, subject: Address) -> None:
        resource = self._address.resource
        provider = await self._client.connect(self._address)
        await self._answers.accepted(
            subject, provider.validate(resource.mode, resource.type, plain(self.config))
        )

    @cached_property
    def _secrets(self) -> list[str]:
        """A secret is often only a part of an argument, as in a script. So each word of one counts too."""
        texts = [*self._client.secrets(self.config), *self._secrets_around()]
        lines = [line.strip() for text in texts for line in text.splitlines()]
        words = [word for text in marked_texts(self.config) for word in _WORD.findall(text)]
        return [*texts, *(part for part in (*lines, *words) if len(part) >= SHORT)]

    def _secrets_around(self) -> Iterator[str]:
        """The secrets that the arguments are made from, and those that a command may find in `TF_VAR_`."""
        named = (self.scope.resolve(each)[0] for each in self._traversals)
        for value in (*named, *self.scope.frame.root.variables.values()):
            yield from (text for text in marked_texts(value) if len(text.strip()) >= SHORT)
