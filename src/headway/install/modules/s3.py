"""Modules from S3, or from a server that speaks its protocol."""

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec import Struct

from headway.diagnostics import error
from headway.network.trust import tls_context
from headway.network.urls import shown

_AT_AWS = r"(?:(.+)\.)?s3(?:[.-](?:dualstack\.)?([a-z0-9-]+))?\.amazonaws\.com(?:\.cn)?"
_UNSENDABLE = "the access key or the token has a character that no HTTP header can hold."
_FILES = {"config_file": "AWS_CONFIG_FILE", "credentials_file": "AWS_SHARED_CREDENTIALS_FILE"}


class Location(Struct, frozen=True):
    bucket: str
    key: str
    region: str | None
    endpoint: str | None
    """Set only for a server that is not AWS's."""
    options: dict[str, str]


def locate(url: str) -> Location:
    parts = urlsplit(url)
    options = dict(parse_qsl(parts.query))
    path = unquote(parts.path).lstrip("/")
    at_aws = re.fullmatch(_AT_AWS, parts.hostname or "")
    bucket, _, key = (f"{at_aws[1]}/{path}" if at_aws and at_aws[1] else path).partition("/")
    if not bucket or not key:
        raise error("Invalid module source address", "An S3 source is written s3::https://HOST/BUCKET/KEY.")
    endpoint = None if at_aws else f"{'http' if parts.scheme == 'http' else 'https'}://{parts.netloc}"
    return Location(bucket, key, (at_aws and at_aws[2]) or options.get("region"), endpoint, options)


def download_object(url: str, file: Path, environment: Mapping[str, str]) -> None:
    place = locate(url)
    version = {"VersionId": place.options["version"]} if "version" in place.options else {}
    with _client(url, place, environment) as client:
        client.download_file(place.bucket, place.key, str(file), ExtraArgs=version)


def download_folder(url: str, folder: Path, environment: Mapping[str, str]) -> None:
    """Download every object under a prefix."""
    place = locate(url)
    prefix = place.key.removesuffix("/") + "/"
    with _client(url, place, environment) as client:
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=place.bucket, Prefix=prefix)
        keys = [each["Key"] for page in pages for each in page.get("Contents", ()) if each["Key"][-1] != "/"]
        if not keys:
            raise error("Failed to download", f"{shown(url)} is not an archive, and has no objects under it.")
        for key in keys:
            if ".." in (names := key.removeprefix(prefix).split("/")):
                raise error("Failed to download", f"{shown(url)} names a file outside its own folder.")
            (path := folder.joinpath(*names)).parent.mkdir(parents=True, exist_ok=True)
            client.download_file(place.bucket, key, str(path))


@contextmanager
def _client(url: str, place: Location, environment: Mapping[str, str]) -> Iterator[Any]:
    try:
        from boto3.exceptions import Boto3Error
        from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
    except ImportError:
        detail = "A module in S3 needs boto3. In headway's environment, run: pip install boto3"
        raise error("Missing library", detail) from None
    try:
        with closing(_connect(place, environment)) as client:
            yield client
    except ClientError as fault:
        why = fault.response["Error"].get("Message") or fault.response["Error"].get("Code")
        raise error("Failed to download", f"{shown(url)}: S3 answered: {why}") from None
    except (BotoCoreError, Boto3Error, ValueError) as fault:
        # The library's own text would quote the header that it could not send.
        unsendable = isinstance(fault, HTTPClientError) and isinstance(fault.kwargs.get("error"), ValueError)
        why = _UNSENDABLE if unsendable else shown(str(fault))
        raise error("Failed to download", f"{shown(url)}: {why}") from None


def _connect(place: Location, environment: Mapping[str, str]) -> Any:
    """boto3 reads the process's own environment, so what ours says is handed to it."""
    import boto3
    import botocore.session
    from botocore.credentials import EnvProvider

    from headway.network.aws import AwsSender

    options = place.options
    # Keys in the environment win over a profile that only the environment names.
    usual = None if environment.get("AWS_ACCESS_KEY_ID") else environment.get("AWS_PROFILE")
    session = botocore.session.Session(profile=options.get("aws_profile") or usual or None)
    for setting, variable in _FILES.items():
        if variable in environment:
            session.set_config_variable(setting, environment[variable])
    if "aws_access_key_id" in options:
        secret = options.get("aws_access_key_secret", "")
        token = options.get("aws_access_token")
        session.set_credentials(options["aws_access_key_id"], secret, token)
    bundle = environment.get("AWS_CA_BUNDLE") or session.get_scoped_config().get("ca_bundle")
    AwsSender(environment, tls=partial(_tls, bundle, environment)).serve(session)
    chain = session.get_component("credential_provider")
    chain.providers = [EnvProvider(environment) if each.METHOD == "env" else each for each in chain.providers]
    if environment.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
        chain.remove("iam-role")
    endpoint = place.endpoint or environment.get("AWS_ENDPOINT_URL_S3") or environment.get("AWS_ENDPOINT_URL")
    return boto3.Session(botocore_session=session).client(
        "s3", place.region or "us-east-1", endpoint_url=endpoint
    )


def _tls(bundle: str | None, environment: Mapping[str, str]) -> ssl.SSLContext:
    try:
        # Only the comments in such a file can be other than ASCII.
        only = Path(bundle).expanduser().read_text("ascii", "ignore") + "\n" if bundle else None
        return tls_context(environment, only=only)
    except OSError:
        raise error("Cannot read the trusted certificates", f"{bundle} is no readable file in PEM.") from None
