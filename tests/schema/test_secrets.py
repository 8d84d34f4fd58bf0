from headway.schema.secrets import sensitive_paths, without_write_only, write_only_paths
from headway.values import NULL, UNKNOWN, Index
from tests.support.schemas import attribute, block, nested, value

MEMBERS = {
    "key": attribute("optional sensitive"),
    "password": attribute("optional write_only"),
    "name": attribute(),
}
SCHEMA = block(
    **MEMBERS,
    one=nested("single", **MEMBERS),
    list=nested("list", **MEMBERS),
    set=nested("set", key=MEMBERS["key"]),
    users=attribute("optional", nested("map", **MEMBERS)),
    vault=attribute("optional sensitive", nested("single", **MEMBERS)),
)


def test_sensitive_attributes_are_found_even_when_null():
    found = sensitive_paths(
        SCHEMA, value(SCHEMA, "list {}; set {}; users = { a = {}, b = null }; vault = {}")
    )
    assert found == [("key",), ("vault",), ("users", Index("a"), "key"), ("list", Index(0), "key"), ("set",)]


def test_nothing_is_sensitive_inside_what_is_not_there():
    assert sensitive_paths(SCHEMA, value(SCHEMA, "users = unknown")) == [("key",), ("vault",)]
    assert sensitive_paths(SCHEMA, NULL) == sensitive_paths(SCHEMA, UNKNOWN) == []


def test_write_only_values_are_found_and_removed_at_any_depth():
    given = value(
        SCHEMA,
        "password = unknown; list {}; list { password = 1 }; users = { a = { password = 1, name = 2 } }",
    )
    assert write_only_paths(SCHEMA, given) == [
        ("password",),
        ("users", Index("a"), "password"),
        ("list", Index(1), "password"),
    ]
    stored = without_write_only(SCHEMA, given)
    assert stored == value(SCHEMA, "list {}; list {}; users = { a = { name = 2 } }")
    assert without_write_only(SCHEMA, stored) is stored
