from urllib.parse import urlencode

import pytest
import trustme

from headway.diagnostics import HeadwayError
from tests.support.places import made, names_in, places, state_with
from tests.support.pooler import pooling

pytestmark = places("pg")


def test_names_stay_text(place):
    odd = {"schema_name": 'a"; DROP TABLE x; --%s {0}', "table_name": "t'$1\r\n\\" + "\u20ac" * 25}
    with (store := place.store(**odd)).lock("apply"):
        store.write(state_with("a"), continuing=True)
        store.append(made("b"))
    assert names_in(place.store(**odd).read()) == ["a", "b"]
    assert place.sql("SELECT 1 FROM pg_namespace WHERE nspname LIKE 'a\"; DROP%'")


def test_reading_creates_nothing_and_a_plan_leaves_no_workspace(place):
    (store := place.store(workspace="blue")).read()
    assert not place.sql("SELECT 1 FROM pg_tables WHERE schemaname = 'terraform_remote_state'")
    with store.lock("plan"):
        assert place.site().workspaces() == ["blue"]
    assert place.site().workspaces() == []


def test_settings_come_from_the_environment(place):
    server = place.server
    machine = place.machine(
        PGHOST=server.host, PGPORT=str(server.port), PGUSER="postgres", PGDATABASE=place.database,
        PGSSLMODE="disable", PG_SCHEMA_NAME="other",
    )  # fmt: skip
    place.store(machine, conn_str=None).write(state_with("a"))
    assert place.sql("SELECT name FROM other.states") == [("default",)]


def test_a_table_that_may_not_be_created_is_not_taken_for_an_empty_state(place):
    with pytest.raises(HeadwayError, match="does not exist"):
        place.store(skip_table_creation=True).read()


def test_a_role_with_only_the_other_tools_table_can_work_beside_one_with_a_journal(place):
    place.store(workspace="blue").write(state_with("a"), continuing=True)
    place.confine()
    with (store := place.store()).lock("apply"):
        store.write(state_with("b"), continuing=True)
    assert "states_journal" in store.remark


def test_tls_is_required_unless_the_settings_say_otherwise(place):
    with pytest.raises(HeadwayError, match="SSL"):
        place.store(conn_str=place.settings["conn_str"].partition("?")[0]).read()


@pytest.mark.parametrize(
    "password", ["hunter2", "a@hunter2", "a/hunter2", "hunter2%zz", "hunter2%ff", "a hunter2"]
)
def test_a_password_is_in_no_message_and_no_location(place, password):
    url = place.server.url("missing", f"postgres:{password}")
    with pytest.raises(HeadwayError) as failure:
        store = place.store(conn_str=url)
        assert "hunter2" not in store.location
        store.read()
    assert "hunter2" not in str(failure.value)


def test_only_a_lock_whose_connection_has_ended_counts_as_unlocked(place):
    with place.store().lock("apply"), pytest.raises(HeadwayError, match=r"server process [0-9]+"):
        place.store().backend.force_unlock("any")
    place.store().backend.force_unlock("any")


@pytest.mark.parametrize(
    "form",
    [
        "{url}&binary_parameters=yes&disable_prepared_binary_result=yes&default_transaction_read_only=on",
        "{url}&options=-c+default_transaction_read_only%3Don&search_path=a,+b&sslinline=true",
        "host={host} port = {port} user='postgres' database={database} sslmode=disable binary_parameters=yes "
        r"search_path='a, \'b' default_transaction_read_only=on",
    ],
)
def test_a_connection_string_may_have_the_go_drivers_keywords_and_the_servers_settings(place, form):
    server = place.server
    text = form.format(
        url=place.settings["conn_str"], host=server.host, port=server.port, database=place.database
    )
    place.store().write(state_with("a"))
    store = place.store(conn_str=text)
    assert names_in(store.read()) == ["a"]
    with pytest.raises(HeadwayError, match="read-only transaction"):
        store.write(state_with("b"))


@pytest.mark.parametrize(
    ("ending", "expected"),
    [("&pasword=hunter2", 'parameter "pasword"'), ("&krbspn=a", "krbspn"), ("&a%20b=hunter2", "not a URL")],
)
def test_a_keyword_that_means_nothing_is_named(place, ending, expected):
    with pytest.raises(HeadwayError, match=expected) as failure:
        place.store(conn_str=place.settings["conn_str"] + ending).read()
    assert "hunter2" not in str(failure.value)


def test_the_server_is_verified_with_ssl_cert_file_or_an_inline_certificate(place, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(file := tmp_path / "authority.pem")
    url = place.settings["conn_str"].replace("disable", "verify-full")
    inline = urlencode({"sslinline": "true", "sslrootcert": file.read_text()})
    with place.server.speaking_tls(authority.issue_cert(place.server.host)):
        place.store(place.machine(SSL_CERT_FILE=str(file)), conn_str=url).read()
        place.store(conn_str=f"{url}&{inline}").read()
        with pytest.raises(HeadwayError, match="certificate verify failed"):
            place.store(conn_str=url).read()


def test_behind_a_pooler_the_lock_keeps_its_server_process_and_each_write_is_committed(place):
    with pooling(place.server) as pooler:
        url = place.settings["conn_str"].replace(str(place.server.port), str(pooler.server_address[1]))
        with (store := place.store(conn_str=url)).lock("apply"):
            before = pooler.chances_to_lend
            store.write(state_with("a"), continuing=True)
            store.append(made("b"))
            assert names_in(place.store().read()) == ["a", "b"]
            with pytest.raises(HeadwayError, match="Error acquiring"), place.store().lock("apply"):
                pass
            assert pooler.chances_to_lend == before
    with place.store().lock("apply"):
        pass
