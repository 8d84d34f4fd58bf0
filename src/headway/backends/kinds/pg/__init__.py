"""The `pg` backend: each workspace is a row of one PostgreSQL table, behind an advisory lock."""

from headway.backends.kind import Kind, Machine, Settings, Site, needing_extra
from headway.values import BOOL, STRING


def _connect(settings: Settings, machine: Machine) -> Site:
    with needing_extra("pg"):
        from headway.backends.kinds.pg.backend import PgSite
    return PgSite(settings, machine)


KIND = Kind(
    connect=_connect,
    settings=dict.fromkeys(("conn_str", "schema_name", "table_name", "index_name"), STRING)
    | dict.fromkeys(("skip_schema_creation", "skip_table_creation", "skip_index_creation"), BOOL),
    only={"tofu": ["table_name", "index_name"]},
    variables=("PG",),
)
