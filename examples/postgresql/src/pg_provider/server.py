"""The client. It keeps no connection open, since one would stop its database from being dropped."""

from typing import Any

from psycopg import AsyncConnection
from psycopg.sql import SQL, Composed

from headway import sdk


class Server:
    def __init__(self, url: str) -> None:
        self._url = url

    async def connect(self, database: str | None = None) -> AsyncConnection[Any]:
        return await AsyncConnection.connect(self._url, dbname=database, autocommit=True)

    async def run(self, statement: SQL | Composed, database: str | None = None) -> None:
        async with await self.connect(database) as connection:
            await connection.execute(statement)

    async def rows(self, query: str, *values: object, database: str | None = None) -> list[Any]:
        async with await self.connect(database) as connection:
            return await (await connection.execute(query.encode(), values)).fetchall()

    async def row(self, query: str, *values: object, database: str | None = None) -> Any:
        for found in await self.rows(query, *values, database=database):
            return found
        raise sdk.NotFound


def identifier(name: str) -> None:
    """PostgreSQL would shorten a longer name without a word, and we would never find it again."""
    if not 0 < len(name.encode()) <= 63 or "\0" in name:
        raise ValueError("a name has from 1 to 63 bytes")
