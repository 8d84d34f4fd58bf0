"""Which credentials a run uses. The order is that of AWS's SDK for Go, which differs from botocore's.

1. `assume_role_with_web_identity`, keys in the block, or a profile that the block names.
2. Keys in the environment, and then a web identity in the environment.
3. The profile that the environment names, or the default one: its source profile, keys, credential source,
   web identity, SSO, `aws login` session or process.
4. The container's role, and then the instance's.

The role in the block is assumed last, with whichever of these was found.
"""

import subprocess
from collections.abc import Mapping
from typing import Any

import msgspec
from botocore import credentials, tokens, utils
from botocore.credentials import Credentials

from headway.addresses import quote
from headway.backends.kind import Settings, misconfigured
from headway.backends.kinds.s3.clients import Session
from headway.backends.kinds.s3.refusals import Explainer
from headway.backends.kinds.s3.roles import Roles, renewing
from headway.diagnostics import HeadwayError, error
from headway.network.aws import AwsSender

_OLD_ROLE = {
    "role_arn": "role_arn",
    "session_name": "session_name",
    "external_id": "external_id",
    "assume_role_policy": "policy",
    "assume_role_policy_arns": "policy_arns",
    "assume_role_tags": "tags",
    "assume_role_transitive_tag_keys": "transitive_tag_keys",
}
_WEB_IDENTITY = {
    "role_arn": "AWS_ROLE_ARN",
    "session_name": "AWS_ROLE_SESSION_NAME",
    "web_identity_token": "AWS_WEB_IDENTITY_TOKEN",
    "web_identity_token_file": "AWS_WEB_IDENTITY_TOKEN_FILE",
}
_PROCESS_SECONDS = 60


class CredentialChain:
    def __init__(self, session: Session, explainer: Explainer) -> None:
        self._session = session
        self._settings = session.settings
        self._environment = {name: text for name, text in session.environment.items() if text}
        self._roles = Roles(session, explainer)

    def load_credentials(self) -> Any:
        role = self._role_in_block()
        found = self._first_credentials()
        return self._roles.assume(role, found) if role else found

    def _role_in_block(self) -> Settings:
        settings = self._settings
        old = {new: settings[name] for name, new in _OLD_ROLE.items() if name in settings}
        if seconds := settings.get("assume_role_duration_seconds"):
            old["duration"] = f"{seconds}s"
        if old and "assume_role" in settings:
            raise misconfigured(
                "s3", "assume_role cannot go with role_arn and the other settings that it replaces."
            )
        return old or settings.get("assume_role", {})

    def _first_credentials(self) -> Any:
        settings = self._settings
        environment = self._environment
        web = {
            name: environment[variable] for name, variable in _WEB_IDENTITY.items() if variable in environment
        }
        if ("access_key" in settings) != ("secret_key" in settings):
            raise misconfigured("s3", "access_key and secret_key go together.")
        if role := settings.get("assume_role_with_web_identity"):
            if role.get("web_identity_token_file"):
                web.pop("web_identity_token", None)
            return self._roles.assume_with_web_identity(
                web | {name: each for name, each in role.items() if each}
            )
        if "access_key" in settings:
            return Credentials(settings["access_key"], settings["secret_key"], settings.get("token"))
        if "profile" not in settings:
            if keys := self._keys_in_environment():
                return keys
            if "web_identity_token_file" in web:
                return self._roles.assume_with_web_identity(web)
        return self._from_profile(self._session.profile_name, ())

    def _keys_in_environment(self) -> Credentials | None:
        text = self._session.options.text
        if not (text("access_key") and text("secret_key")):
            return None
        return Credentials(text("access_key"), text("secret_key"), self._environment.get("AWS_SESSION_TOKEN"))

    def _from_profile(self, name: str, borrowers: tuple[str, ...]) -> Any:
        """`borrowers` are the profiles whose source_profile has led here."""
        profiles = self._session.full_config["profiles"]
        if name not in profiles and (borrowers or name != "default"):
            raise _not_signed_in(f"The profile {quote(name)} could not be found in AWS's shared files.")
        profile = profiles.get(name, {})
        keys = _keys_in(profile)
        if keys and borrowers:
            return keys
        if name in borrowers:
            raise _not_signed_in(f"The source_profile of {quote(name)} leads back to it, and to no keys.")
        role = _role_in(name, profile)
        if source := profile.get("source_profile"):
            found = self._from_profile(source, (*borrowers, name))
        elif keys:
            found = keys
        elif source := profile.get("credential_source"):
            found = self._from_source(source)
        elif file := profile.get("web_identity_token_file"):
            return self._roles.assume_with_web_identity(
                role | {"web_identity_token_file": file, "external_id": None}
            )
        else:
            found = self._from_login(name, profile) or self._from_container() or self._from_instance()
        if found is None:
            raise _not_signed_in(
                f"No credentials were found in the block, the environment, the profile {quote(name)} or this "
                "machine's role. Run `aws login` or `aws sso login`, or set AWS_PROFILE."
            )
        return self._roles.assume(role, found) if role["role_arn"] else found

    def _from_source(self, source: str) -> Any:
        sources = {
            "Environment": self._keys_in_environment,
            "EcsContainer": self._from_container,
            "Ec2InstanceMetadata": self._from_instance,
        }
        if source not in sources:
            raise _not_signed_in(f"A profile's credential_source must be one of {', '.join(sources)}.")
        return sources[source]()

    def _from_login(self, name: str, profile: Mapping[str, Any]) -> Any:
        """The credentials that SSO, `aws login` or a program has for the profile, if it names any of them."""
        session = self._session
        path = session.options.path
        shared = (lambda: session.full_config, session.create_client, name)
        if "sso_account_id" in profile or "sso_role_name" in profile:
            cache: Any = utils.JSONFileCache(str(path("~/.aws/sso/cache")))
            renewer = tokens.SSOTokenProvider(session, cache=cache, profile_name=name)
            return credentials.SSOProvider(*shared, token_cache=cache, token_provider=renewer).load()
        if "login_session" in profile:
            folder = self._environment.get("AWS_LOGIN_CACHE_DIRECTORY", "~/.aws/login/cache")
            return credentials.LoginProvider(
                *shared, token_cache=utils.JSONFileCache(str(path(folder)))
            ).load()
        if command := profile.get("credential_process"):
            first = self._run(command)
            if not first["expiry_time"]:
                return Credentials(first["access_key"], first["secret_key"], first["token"])
            answers = iter([first])
            return renewing(lambda: next(answers, None) or self._run(command), "custom-process")
        return None

    def _run(self, command: str) -> dict[str, Any]:
        """The command goes to a shell, and may ask for a code at the terminal."""
        try:
            output = subprocess.check_output(
                command,
                shell=True,
                cwd=self._session.options.machine.directory,
                env=self._session.environment,
                timeout=_PROCESS_SECONDS,
            )
            given = msgspec.json.decode(output)
            return {
                "access_key": given["AccessKeyId"],
                "secret_key": given["SecretAccessKey"],
                "token": given.get("SessionToken"),
                "expiry_time": given.get("Expiration"),
            }
        except subprocess.CalledProcessError as fault:
            why = f"ended with exit code {fault.returncode}"
        except subprocess.TimeoutExpired:
            why = f"took more than {_PROCESS_SECONDS} seconds"
        except (OSError, ValueError, LookupError, TypeError):
            why = "printed no credentials in JSON"
        raise _not_signed_in(f"The profile's credential_process {why}.")

    def _from_container(self) -> Any:
        fetcher: Any = utils.ContainerMetadataFetcher(self._metadata_sender())
        return credentials.ContainerProvider(self._environment, fetcher).load()

    def _from_instance(self) -> Any:
        options = self._session.options
        if options.text("skip_metadata_api_check").lower() == "true":
            return None
        names = ("ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode")
        profile = self._session.get_scoped_config()
        config = {name: options.get(name) or profile.get(name) for name in names}
        config[names[1]] = (config[names[1]] or "ipv4").lower()
        fetcher: Any = utils.InstanceMetadataFetcher(num_attempts=2, env={}, config=config)
        fetcher._session = self._metadata_sender()  # The library has no argument for it.
        return credentials.InstanceMetadataProvider(fetcher).load()

    def _metadata_sender(self) -> Any:
        """No proxy can reach a machine's own metadata service."""
        return AwsSender(self._environment | {"NO_PROXY": "*"}, timeouts=(1, 5))


def _keys_in(profile: Mapping[str, Any]) -> Credentials | None:
    if "aws_access_key_id" not in profile or "aws_secret_access_key" not in profile:
        return None
    keys = [
        profile.get(name, "") for name in ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
    ]
    if not all(isinstance(each, str) and each.isascii() and each.isprintable() for each in keys):
        raise _not_signed_in("A profile's keys and token must each be one line of ASCII.")
    return Credentials(keys[0], keys[1], keys[2] or None)


def _role_in(name: str, profile: Mapping[str, Any]) -> dict[str, Any]:
    if "role_arn" in profile and "mfa_serial" in profile:
        raise _not_signed_in(
            f"The profile {quote(name)} has an mfa_serial, and no code can be asked for here. "
            "Put a session's keys in the environment, as `aws configure export-credentials` prints them, "
            "and name no profile in the block."
        )
    return {
        "role_arn": profile.get("role_arn"),
        "session_name": profile.get("role_session_name"),
        "external_id": profile.get("external_id"),
        "duration": f"{profile.get('duration_seconds', 0)}s",
    }


def _not_signed_in(detail: str) -> HeadwayError:
    return error("Cannot sign in to AWS", detail)
