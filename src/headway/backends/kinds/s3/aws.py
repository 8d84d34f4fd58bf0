"""Clients for AWS, as the backend's settings and the environment say, and their errors as ours."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from os.path import expanduser
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import botocore.session
from botocore import exceptions
from botocore.config import Config
from botocore.credentials import CredentialResolver, DeferredRefreshableCredentials, EnvProvider
from botocore.loaders import Loader

from headway.backends.backend import one_line
from headway.backends.kind import Machine, Settings, misconfigured
from headway.backends.remote import Unreachable
from headway.diagnostics import Diagnostic, HeadwayError, Severity, error, unsupported
from headway.version import VERSION

_OLD_ROLE = {
    "role_arn": "role_arn",
    "session_name": "session_name",
    "external_id": "external_id",
    "assume_role_policy": "policy",
    "assume_role_policy_arns": "policy_arns",
    "assume_role_tags": "tags",
    "assume_role_transitive_tag_keys": "transitive_tag_keys",
}
_SECRET_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SSE_CUSTOMER_KEY",
)
_IN_HEADERS = {
    "acl": (),
    "kms_key_id": (),
    "access_key": ("AWS_ACCESS_KEY_ID",),
    "token": ("AWS_SESSION_TOKEN",),
}
"""These are sent as they are. The library would take a bad one for an outage, and quote it."""
_PASSING = (
    "SlowDown",
    "RequestTimeout",
    "ThrottlingException",
    "ProvisionedThroughputExceededException",
    "ConditionalRequestConflict",
)
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_SHORTEST_SECRET = 6
"""Hiding anything shorter would only garble a message."""


class Refused(HeadwayError):
    """AWS answered, and said no."""

    def __init__(self, detail: str, status: int, code: str) -> None:
        super().__init__([Diagnostic(Severity.ERROR, "The backend refused a request", detail)])
        self.status, self.code = status, code
        self.denied = code in ("AccessDenied", "403")
        """For want of a permission, and not because the credentials are bad."""


class Aws:
    def __init__(self, settings: Settings, machine: Machine, name: str) -> None:
        self._settings = {key: value for key, value in settings.items() if value != ""}
        self._machine, self._name = machine, name
        self._clients: dict[str, Any] = {}
        secrets = [settings.get(key) for key in ("access_key", "secret_key", "token", "sse_customer_key")]
        secrets += [settings.get("assume_role_with_web_identity", {}).get("web_identity_token")]
        self._secrets = [*secrets, *map(machine.environment.get, _SECRET_VARIABLES)]
        for setting, variables in _IN_HEADERS.items():
            if not re.fullmatch("[ -~]*", self.setting(setting, *variables) or ""):
                place = setting if setting in self._settings else variables[0]
                raise misconfigured("s3", f"{place} has a character that no HTTP header can hold.")
        with self._explaining("Signing in"):
            self._session = self._sign_in()
        self._check_account()

    def call(self, service: str, operation: str, **arguments: Any) -> dict[str, Any]:
        """The answer, with any `Body` read to its end."""
        with self._explaining(f"{service}:{operation.title().replace('_', '')}"):
            if service not in self._clients:
                self._clients[service] = self._client(self._session, service)
            answer: dict[str, Any] = getattr(self._clients[service], operation)(**arguments)
            return answer | {"Body": answer["Body"].read()} if "Body" in answer else answer

    def setting(self, name: str, *variables: str) -> Any:
        """A setting, or else the first of these environment variables that is set."""
        return self._settings.get(
            name, next(filter(None, map(self._machine.environment.get, variables)), None)
        )

    def _sign_in(self) -> Any:
        session = self._first_session()
        if web := self.setting("assume_role_with_web_identity"):
            session = self._assuming(session, "assume_role_with_web_identity", web)
        old = {new: self._settings[name] for name, new in _OLD_ROLE.items() if name in self._settings}
        if seconds := self.setting("assume_role_duration_seconds"):
            old["duration"] = f"{seconds}s"
        if old and "assume_role" in self._settings:
            raise misconfigured(
                "s3", "assume_role cannot go with role_arn and the other settings that it replaces."
            )
        if role := old or self.setting("assume_role"):
            session = self._assuming(session, "assume_role", role)
        return session

    def _bare_session(self) -> Any:
        session = botocore.session.Session()
        session.register_component("data_loader", service_models())
        # Keys in the environment win over a profile that only the environment names.
        has_keys = self._machine.environment.get("AWS_ACCESS_KEY_ID")
        variables = {
            "profile": self.setting("profile", *() if has_keys else ("AWS_PROFILE",)),
            "region": self.setting("region", "AWS_REGION", "AWS_DEFAULT_REGION"),
            "config_file": self._file("shared_config_files", "AWS_CONFIG_FILE", "AWS_SHARED_CONFIG_FILE"),
            "credentials_file": self._file("shared_credentials_file")
            or self._file("shared_credentials_files", "AWS_SHARED_CREDENTIALS_FILE"),
            "ec2_metadata_service_endpoint": self.setting("ec2_metadata_service_endpoint"),
            "ec2_metadata_service_endpoint_mode": self.setting("ec2_metadata_service_endpoint_mode"),
        }
        for name, value in variables.items():
            if value:
                session.set_config_variable(name, value)
        if not session.get_config_variable("region"):
            raise misconfigured("s3", "It needs a region, in the block or in AWS_REGION.")
        return session

    def _first_session(self) -> Any:
        session, environment = self._bare_session(), self._machine.environment
        keys = self.setting("access_key"), self.setting("secret_key")
        if any(keys):
            if not all(keys):
                raise misconfigured("s3", "access_key and secret_key go together.")
            session.set_credentials(*keys, self.setting("token"))
        chain = session.get_component("credential_provider")
        chain.providers = [
            EnvProvider(environment) if each.METHOD == "env" else each for each in chain.providers
        ]
        if str(self.setting("skip_metadata_api_check", "AWS_EC2_METADATA_DISABLED")).lower() == "true":
            chain.remove("iam-role")
        return session

    def _assuming(self, before: Any, operation: str, role: Settings) -> Any:
        """A session in a role, which is assumed again as its credentials run out: an apply may take hours."""
        renew = partial(self._assume, self._client(before, "sts"), operation, role)
        session = self._bare_session()
        session.register_component("credential_provider", _Renewing(renew))
        return session

    def _assume(self, sts: Any, operation: str, role: Settings) -> dict[str, str]:
        web, environment = operation != "assume_role", self._machine.environment
        arguments = {
            "RoleArn": role.get("role_arn") or (web and environment.get("AWS_ROLE_ARN")),
            "RoleSessionName": role.get("session_name")
            or (web and environment.get("AWS_ROLE_SESSION_NAME"))
            or "headway",
            "DurationSeconds": _seconds(role.get("duration", "")),
            "ExternalId": role.get("external_id"),
            "SourceIdentity": role.get("source_identity"),
            "Policy": role.get("policy"),
            "PolicyArns": [{"arn": arn} for arn in role.get("policy_arns", ())],
            "Tags": [{"Key": key, "Value": value} for key, value in role.get("tags", {}).items()],
            "TransitiveTagKeys": role.get("transitive_tag_keys"),
            "WebIdentityToken": web and self._web_token(role),
        }
        if not arguments["RoleArn"]:
            raise misconfigured("s3", f"{operation} needs a role_arn.")
        try:
            with self._explaining(f"sts:{operation.title().replace('_', '')}"):
                answer = getattr(sts, operation)(**{name: each for name, each in arguments.items() if each})
        except Refused as refusal:
            # It must not pass for a refusal of the request that needed the credentials.
            raise HeadwayError(refusal.diagnostics) from None
        given = answer["Credentials"]
        keys = {"access_key": given["AccessKeyId"], "secret_key": given["SecretAccessKey"]}
        return keys | {"token": given["SessionToken"], "expiry_time": given["Expiration"].isoformat()}

    def _web_token(self, role: Settings) -> str:
        environment = self._machine.environment
        file = role.get("web_identity_token_file") or environment.get("AWS_WEB_IDENTITY_TOKEN_FILE")
        token = role.get("web_identity_token") or environment.get("AWS_WEB_IDENTITY_TOKEN")
        try:
            return str(token or Path(self._path(file or "")).read_text("utf-8-sig").strip())
        except (OSError, ValueError):
            raise misconfigured(
                "s3", "There is no web_identity_token, and no file of it that can be read."
            ) from None

    def _check_account(self) -> None:
        allowed, forbidden = self.setting("allowed_account_ids"), self.setting("forbidden_account_ids")
        if allowed or forbidden:
            account = self.call("sts", "get_caller_identity")["Account"]
            if account in (forbidden or ()) or (allowed and account not in allowed):
                rule = "allowed_account_ids" if allowed else "forbidden_account_ids"
                raise error(
                    "AWS account not allowed", f"These credentials are for {account}, which {rule} rules out."
                )

    def _client(self, session: Any, service: str) -> Any:
        upper, in_path = service.upper(), self.setting("use_path_style") or self.setting("force_path_style")
        endpoint = self._settings.get("endpoints", {}).get(service) or self.setting(
            "endpoint" if service == "s3" else f"{service}_endpoint",
            *(f"AWS_ENDPOINT_URL_{upper}", f"AWS_{upper}_ENDPOINT", "AWS_ENDPOINT_URL"),
        )
        if endpoint and "://" not in endpoint:
            endpoint = f"https://{endpoint}"
        checksums: Any = "when_required" if self.setting("skip_s3_checksum") else None
        config = Config(
            user_agent_extra=f"headway/{VERSION}",
            connect_timeout=15,
            retries={
                "max_attempts": int(self._settings.get("max_retries", 5)),
                "mode": self.setting("retry_mode", "AWS_RETRY_MODE") or "standard",
            },
            s3={"addressing_style": "path" if in_path else "auto"},
            request_checksum_calculation=checksums,
            response_checksum_validation=checksums,
            use_dualstack_endpoint=self.setting("use_dualstack_endpoint"),
            use_fips_endpoint=self.setting("use_fips_endpoint"),
        )
        make = partial(
            session.create_client,
            service,
            region_name=self.setting("sts_region") if service == "sts" else None,
            endpoint_url=endpoint,
            verify=False if self.setting("insecure") else self._file("custom_ca_bundle", "AWS_CA_BUNDLE"),
        )
        client = make(config=config)
        if not self._settings.keys() & {"http_proxy", "https_proxy", "no_proxy"}:
            return client
        return make(config=config.merge(Config(proxies=self._proxies(client.meta.endpoint_url))))

    def _proxies(self, url: str) -> dict[str, str]:
        http, https, bypass = (
            self.setting(name, name.upper(), name) for name in ("http_proxy", "https_proxy", "no_proxy")
        )
        if proxy_bypass_environment(urlsplit(url).netloc, {"no": bypass or ""}):
            return {}
        return {scheme: proxy for scheme, proxy in (("http", http), ("https", https or http)) if proxy}

    def _file(self, name: str, *variables: str) -> str | None:
        given = self.setting(name, *variables)
        if isinstance(given, list) and len(given) > 1:
            raise unsupported(f"more than one file in the s3 backend's {name}")
        return self._path(given if isinstance(given, str) else given[0]) if given else None

    def _path(self, text: str) -> str:
        return str(self._machine.directory / expanduser(text))

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            yield
        except exceptions.ClientError as fault:
            status, said = (
                fault.response["ResponseMetadata"]["HTTPStatusCode"],
                fault.response.get("Error", {}),
            )
            code = said.get("Code", "")
            cause = self._told(f"{action} failed with {code}. {said.get('Message') or ''}")
            if code in _PASSING or status == 429 or (status >= 500 and status != 501):
                raise Unreachable(self._name, cause) from None
            raise Refused(f"{self._name}: {cause}", status, code) from None
        except (
            exceptions.ConnectionError,
            exceptions.HTTPClientError,
            exceptions.IncompleteReadError,
        ) as fault:
            raise Unreachable(self._name, self._told(str(fault))) from None
        except (exceptions.BotoCoreError, ValueError) as fault:
            raise error("Cannot use the s3 backend", f"{self._name}: {self._told(str(fault))}") from None

    def _told(self, text: str) -> str:
        for word in (word for secret in self._secrets if secret for word in secret.split()):
            if len(word) >= _SHORTEST_SECRET:
                text = text.replace(word, "(hidden)")
        return one_line(text)


class _Renewing(CredentialResolver):
    def __init__(self, renew: Any) -> None:
        super().__init__([])
        self._renew = renew

    def load_credentials(self) -> Any:
        return DeferredRefreshableCredentials(self._renew, "assume-role")


@cache
def service_models() -> Loader:
    """Reading the services' descriptions is most of what a client costs."""
    return Loader()


def _seconds(duration: str) -> int:
    part = r"([0-9]+(?:\.[0-9]+)?)([hms])"
    if not re.fullmatch(f"(?:{part})*", duration):
        raise misconfigured("s3", "A role's duration is written like 1h30m.")
    return int(sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(part, duration)))
