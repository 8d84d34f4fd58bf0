"""Which readers a provider gets, and what it must be told to log for them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from headway.addresses import ProviderSource
from headway.providers.logs import wanted_level
from headway.providers.programs import texts_in

STATUS_FIELD = b"progress_phase"
OLD_SDK_WAIT = b"Waiting for state to become"
_END_OF_NOTE = b"."
_SDK_LOGGERS = ("", "_PROTO", "_FRAMEWORK", "_HELPER_SCHEMA", "_MUX")
_CLOUDS = {
    ProviderSource("", "hashicorp", name): name.removesuffix("-beta")
    for name in ("aws", "azurerm", "google", "google-beta", "kubernetes")
}


class Choice(Struct, frozen=True):
    cloud: str = ""
    """The cloud whose log we can read, if it is one."""
    logs_status: bool = False
    """Whether the provider may log a status of its own."""


def choose(
    source: ProviderSource, executable: Path, cache_file: Path | None, environment: Mapping[str, str]
) -> Choice | None:
    """`None` if there is nothing to read, or the user wants none read. `cache_file` holds its schemas."""
    if environment.get("HEADWAY_INFER_STATUS") == "0":
        return None
    cloud = _CLOUDS.get(source, "")
    own_level = environment.get("TF_LOG_PROVIDER_AWS", "").upper()
    if cloud == "aws" and wanted_level(environment) and own_level in ("INFO", "WARN", "ERROR", "OFF"):
        return None  # Its silence must not be taken to mean that it made no request.
    if cloud == "aws":
        return Choice(cloud, logs_status=True)  # Its log has all that a status needs anyway.
    texts = _texts_in(executable, cache_file)
    return Choice(cloud, STATUS_FIELD in texts) if cloud or texts else None


def log_settings(
    source: ProviderSource, choice: Choice | None, environment: Mapping[str, str]
) -> dict[str, str]:
    """Variables that turn on what is read, and turn off the rest unless the user has asked for a log."""
    choice = choice or Choice()
    settings = {}
    if choice.cloud == "google" and environment.get("TF_LOG", "").upper() != "TRACE":
        settings["TF_LOG"] = "DEBUG"  # It dumps its HTTP traffic only then.
    if wanted_level(environment):
        return settings
    settings |= {f"TF_LOG_SDK{logger}": "OFF" for logger in _SDK_LOGGERS}
    level = "DEBUG" if choice.cloud == "aws" else "INFO" if choice.logs_status else "OFF"
    settings[f"TF_LOG_PROVIDER_{source.type.upper().replace('-', '_')}"] = level
    if choice.logs_status:
        settings["TF_LOG_SDK_PROTO"] = "TRACE"  # The gate needs to see each call arrive.
    return settings


def _texts_in(executable: Path, cache_file: Path | None) -> list[bytes]:
    """The search is made once for each package."""
    if cache_file is None:
        return _search(executable)
    note = cache_file.with_suffix(".texts")
    with suppress(OSError):
        *found, end = note.read_bytes().split(b"\n")
        if end == _END_OF_NOTE:
            return found
    found = _search(executable)
    with suppress(OSError):
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.write_bytes(b"\n".join([*found, _END_OF_NOTE]))
    return found


def _search(executable: Path) -> list[bytes]:
    """Which of our texts a program may log. One in Go holds all that it logs. Of a script we cannot tell.

    Knowing this spares most providers the logs that a status needs, which would double the cost of a call.
    """
    return texts_in(executable, [STATUS_FIELD, OLD_SDK_WAIT])
