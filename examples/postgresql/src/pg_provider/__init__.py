"""A provider for PostgreSQL's databases, roles and indexes."""

from headway import sdk
from pg_provider.database import Databases
from pg_provider.index import Indexes
from pg_provider.role import Roles
from pg_provider.server import Server


class Settings(sdk.Model):
    """Databases, roles and indexes of one PostgreSQL server."""

    url: str = sdk.attribute(default="", sensitive=True)
    """A connection string. What it leaves out comes from PGHOST, PGUSER and libpq's other variables."""


provider = sdk.Provider(
    Settings,
    lambda settings: Server(settings.url),
    resources={"pg_database": Databases, "pg_role": Roles, "pg_index": Indexes},
)
