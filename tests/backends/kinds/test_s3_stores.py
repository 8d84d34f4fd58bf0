"""Stores that speak S3 in their own way, and the networks that lead to them."""

from hashlib import md5
from urllib.parse import urlsplit

import pytest

from headway.diagnostics import HeadwayError
from tests.support.clouds.server import sealed, serving_cloud
from tests.support.places import Served, made, names_in, state_with
from tests.support.state_servers import Service


def refusal(status, code):
    return status, {}, f"<Error><Code>{code}</Code></Error>".encode()


class Store(Service):
    """`quirk` may answer a request first."""

    def __init__(self):
        super().__init__()
        self.objects = {}
        self.quirk = lambda method, headers: None

    def answer(self, method, path, headers, body):
        if answer := self.quirk(method, headers):
            return answer
        name = urlsplit(path).path
        tag = md5(self.objects[name]).hexdigest() if name in self.objects else None
        if method == "GET":
            return (200, {"ETag": f'"{tag}"'}, self.objects[name]) if tag else refusal(404, "NoSuchKey")
        if method == "DELETE":
            self.objects.pop(name, None)
            return 204, {}, b""
        if (tag and "if-none-match" in headers) or headers.get("if-match", f"{tag}").strip('"') != f"{tag}":
            return refusal(412, "PreconditionFailed")
        self.objects[name] = body
        return 200, {"ETag": f'"{md5(body).hexdigest()}"'}, b""


@pytest.fixture
def store(tmp_path):
    with serving_cloud(Store()) as service:
        settings = {
            "bucket": "states",
            "key": "app",
            "region": "us-east-1",
            "use_lockfile": True,
            "max_retries": 0,
        }
        settings |= {"access_key": "a", "secret_key": "b", "endpoints": {"s3": service.url}}
        place = Served(tmp_path, sealed({"HOME": str(tmp_path)}, service, tmp_path), settings, service)
        place.type = "s3"
        yield place


def leave_a_journal_and_pick_it_up(place, **settings):
    with (first := place.store(**settings)).lock("apply"):
        first.write(state_with("a"), continuing=True)
        first.append(made("b"))
    with (second := place.store(**settings)).lock("apply"):
        second.write(second.read())
    assert names_in(place.store(**settings).read_snapshot()) == ["a", "b"]


def like_ceph(method, headers):
    return refusal(412, "PreconditionFailed") if headers.get("if-match", "").startswith('"') else None


@pytest.mark.parametrize(
    "quirk",
    [
        like_ceph,
        lambda method, headers: "if-match" in headers and refusal(412, "PreconditionFailed"),
        lambda method, headers: "if-match" in headers and refusal(501, "NotImplemented"),
    ],
    ids=["quotes", "any ETag", "not implemented"],
)
def test_a_store_may_refuse_conditions_that_hold(store, quirk):
    store.service.quirk = quirk
    leave_a_journal_and_pick_it_up(store)


def test_ceph_still_fences(store):
    store.service.quirk = like_ceph
    (old := store.store()).write(state_with("a"))
    store.store().write(state_with("new"))
    with pytest.raises(HeadwayError, match="another run has written"):
        old.write(state_with("late"))


def test_a_lock_file_is_never_written_without_its_condition(store):
    store.service.quirk = lambda method, headers: (
        "if-none-match" in headers and refusal(501, "NotImplemented")
    )
    with pytest.raises(HeadwayError, match="NotImplemented"), store.store().lock("apply"):
        pass


def test_a_journal_that_never_stands_still_does_not_hold_the_lock_for_ever(store):
    def rewrite(method, headers):
        store.service.objects["/states/app.journal"] += b"more\n"

    store.service.objects["/states/app.journal"] = b""
    store.service.quirk = rewrite
    with pytest.raises(HeadwayError, match="keeps writing the journal"), store.store().lock("apply"):
        pass
    assert "/states/app.tflock" not in store.service.objects
    store.service.quirk = lambda method, headers: None  # The other run has been ended, as advised.
    store.service.objects["/states/app.journal"] = b""
    leave_a_journal_and_pick_it_up(store)


def test_a_listing_that_does_not_end_is_an_error(store):
    page = b"<R><IsTruncated>true</IsTruncated><NextContinuationToken>a</NextContinuationToken></R>"
    store.service.quirk = lambda method, headers: (200, {}, page)
    with pytest.raises(HeadwayError, match="does not end"):
        store.site().workspaces()


@pytest.mark.parametrize(("in_path", "host"), [(None, "states.s3.cloud.test"), (True, "s3.cloud.test")])
def test_the_bucket_is_in_the_hosts_name_and_a_checksum_is_in_no_trailer(store, in_path, host):
    leave_a_journal_and_pick_it_up(store, endpoints={"s3": "s3.cloud.test"}, use_path_style=in_path)
    assert {path for method, path, _ in store.service.requests if method == "CONNECT"} == {f"{host}:443"}
    writes = [headers for method, _, headers in store.service.requests if method == "PUT"]
    assert all("x-amz-checksum-sha256" in each and "content-encoding" not in each for each in writes)


def test_a_checksum_may_be_left_out_and_a_key_is_not_tidied(store):
    store.store(skip_s3_checksum=True, key="./app").write(state_with("a"))
    assert not [name for *_, headers in store.service.requests for name in headers if "checksum" in name]
    assert list(store.service.objects) == ["/states/./app"]


def test_certificates_are_trusted_as_the_settings_say(store, recwarn):
    store.settings["endpoints"] = {"s3": f"https://{store.service.host}"}
    store.store().read()
    bundle = store.environment.pop("SSL_CERT_FILE")
    store.store(custom_ca_bundle=bundle).read()
    with pytest.raises(HeadwayError, match="Cannot trust the backend"):
        store.store().read()
    with pytest.raises(HeadwayError, match="custom_ca_bundle names no readable file"):
        store.store(custom_ca_bundle=__file__).read()
    store.store(insecure=True).read()
    assert not [each for each in recwarn if "Unverified" in str(each.message)]
