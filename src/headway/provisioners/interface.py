"""What the engine asks of a provisioner."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path

from headway.schema.model import BlockSchema
from headway.values import Value


class Provisioner(ABC):
    schema: BlockSchema

    @abstractmethod
    async def run(
        self,
        config: Value,
        directory: Path,
        environment: Mapping[str, str],
        output: Callable[[str], None],
        stop: asyncio.Event,
    ) -> None:
        """Do the work, giving `output` each line as it comes. Raises `HeadwayError` unless it succeeds.

        If `config` has a mark anywhere, nothing of it or of the output is shown, in an error either.
        """
