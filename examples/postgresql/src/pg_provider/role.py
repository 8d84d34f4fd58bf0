"""pg_role: a resource whose grants are one call each."""

from contextlib import suppress
from typing import Literal

from psycopg.errors import InvalidCatalogName, UndefinedObject
from psycopg.sql import SQL, Identifier

from headway import sdk
from pg_provider.server import Server, identifier

_GRANTS = """
SELECT datname, privilege_type, datdba = grantee
FROM pg_database, aclexplode(datacl) WHERE grantee = %s
"""


class Grant(sdk.Model):
    """A privilege on a database."""

    database: str = sdk.attribute(validate=identifier)
    privilege: Literal["CONNECT", "CREATE", "TEMPORARY"]


class Role(sdk.Model):
    """A role, with its privileges on databases."""

    name: str = sdk.attribute(replaces=True, validate=identifier)
    login: bool = False
    password: str | None = sdk.attribute(default=None, write_only=True, sensitive=True)
    """Never stored. It is sent on create, and when `password_version` changes."""
    password_version: int = 1
    grants: set[Grant] = sdk.attribute(default=set())
    """Any other that the role has is revoked, unless it owns that database."""
    oid: int = sdk.computed(stable=True)


class Roles(sdk.Resource[Role, Server]):
    identity = ("name",)

    async def create(self, op: sdk.Operation, role: Role) -> None:
        await self.client.run(SQL("CREATE ROLE {}").format(Identifier(role.name)))

    @sdk.step("password_version")
    async def set_password(self, op: sdk.Operation, role: Role) -> None:
        if role.password is None:
            return
        async with await self.client.connect() as connection:
            # Hashed here, so that the server's log never has it.
            hashed = connection.pgconn.encrypt_password(role.password.encode(), role.name.encode())
            await connection.execute(
                SQL("ALTER ROLE {} PASSWORD {}").format(Identifier(role.name), hashed.decode())
            )

    @sdk.each("grants")
    async def grant(self, op: sdk.Operation, role: Role, grant: Grant, wanted: bool) -> None:
        names = SQL(grant.privilege), Identifier(grant.database), Identifier(role.name)
        if wanted:
            await self.client.run(SQL("GRANT {} ON DATABASE {} TO {}").format(*names))
            return
        with suppress(InvalidCatalogName, UndefinedObject):
            await self.client.run(SQL("REVOKE {} ON DATABASE {} FROM {}").format(*names))

    @sdk.step("login")
    async def allow_login(self, op: sdk.Operation, role: Role) -> None:
        allowed = SQL("LOGIN" if role.login else "NOLOGIN")
        await self.client.run(SQL("ALTER ROLE {} {}").format(Identifier(role.name), allowed))

    async def read(self, op: sdk.Operation, role: Role) -> None:
        query = "SELECT oid, rolcanlogin FROM pg_roles WHERE rolname = %s"
        role.oid, role.login = await self.client.row(query, role.name)
        found = {
            Grant(database=database, privilege=privilege): owns
            for database, privilege, owns in await self.client.rows(_GRANTS, role.oid)
        }
        role.grants = {grant for grant, owns in found.items() if not owns or grant in role.grants}

    async def delete(self, op: sdk.Operation, role: Role) -> None:
        await self.read(op, role)
        for grant in role.grants:
            await self.grant(op, role, grant, False)
        await self.client.run(SQL("DROP ROLE IF EXISTS {}").format(Identifier(role.name)))
