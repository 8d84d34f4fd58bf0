"""The calls that may take long. They report status through the extension, or through the log."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

from headway.events import Activity
from headway.protocol import messages
from headway.providers.answers import ResourceCodec, encode
from headway.providers.interface import Answer, Channel
from headway.providers.link import Link
from headway.schema.model import BlockSchema
from headway.values import Value

if TYPE_CHECKING:
    from headway.providers.connection import Response
    from headway.providers.extension import Exchange
    from headway.providers.inference.attribution import Inference

    Request: TypeAlias = (
        messages.ReadResource.Request
        | messages.PlanResourceChange.Request
        | messages.ApplyResourceChange.Request
        | messages.ReadDataSource.Request
        | messages.ImportResourceState.Request
    )


class Operations:
    def __init__(self, link: Link, inference: Inference | None) -> None:
        self._link = link
        self._inference = inference
        self._exchanges: set[Exchange] = set()

    async def run(
        self,
        codec: ResourceCodec,
        request: Request,
        response: type[Response],
        read: Callable[[Response], Answer],
        meta: Value,
        channel: Channel | None,
        action: Activity,
        subject: Value,
    ) -> Answer:
        """Make the call that `request` belongs to, with `meta` put into it, and `read` the response.

        `action` and `subject`, the object that the call is about, help to recognise it in the provider's log.
        """
        call = response.__qualname__.removesuffix(".Response")
        schemas = await self._link.schemas()
        meta_schema = schemas.provider.meta
        if channel and call in schemas.catalog.extended:
            return await self._exchange(call, codec, _with_meta(request, meta, meta_schema), read, channel)
        connection = await self._link.connect()
        if self._inference is None:
            return read(await connection.call(call, _with_meta(request, meta, meta_schema), response))
        from headway.providers.inference.calls import Call

        watched = Call(call, codec.name, action, subject, channel)
        tagged = await self._inference.begin(watched, meta, meta_schema)
        try:
            return read(await connection.call(call, _with_meta(request, tagged, meta_schema), response))
        finally:
            self._inference.end(watched)

    async def cancel(self) -> None:
        await asyncio.gather(*[exchange.cancel() for exchange in self._exchanges])

    async def _exchange(
        self,
        call: str,
        codec: ResourceCodec,
        request: Request,
        read: Callable[[Response], Answer],
        channel: Channel,
    ) -> Answer:
        from headway.providers.extension import Exchange

        exchange = Exchange(await self._link.connect(), call, codec, channel)
        self._exchanges.add(exchange)
        try:
            return exchange.complete(read(await exchange.run(request)))
        finally:
            self._exchanges.remove(exchange)


def _with_meta(request: Request, meta: Value, schema: BlockSchema | None) -> Request:
    if schema and not isinstance(request, messages.ImportResourceState.Request):
        request.provider_meta.CopyFrom(encode(meta, schema.type, "provider_meta"))
    return request
