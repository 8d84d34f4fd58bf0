"""Paths, and the content of files. A relative path starts from the root module's directory."""

import os
import posixpath
import stat
from collections.abc import Callable
from pathlib import Path

from headway.functions.builtin import Builtin, Refusal, builtin
from headway.functions.encodings import to_base64
from headway.hcl.evaluation.templates import MAX_TEXT
from headway.hcl.structure import CallError
from headway.values import BOOL, STRING, Value


def clean(path: str) -> str:
    """The shortest spelling of a path, worked out without looking at the disk."""
    path = posixpath.normpath(path)
    return path[1:] if path.startswith("//") else path


def _expand_home(path: str) -> str:
    if not path.startswith("~"):
        return path
    if path[1:2] not in ("", "/"):
        raise CallError("only your own home directory can be written with a tilde", 0)
    return clean(os.path.expanduser(path))


def locate(path: str, directory: Path) -> str:
    if "\0" in path:
        raise CallError("a path cannot hold a null character", 0)
    # A name on the disk is UTF-8, whatever the locale.
    return os.path.join(directory, clean(_expand_home(os.fsdecode(path.encode()))))


def _unreadable(path: str, failure: OSError) -> CallError:
    if isinstance(failure, FileNotFoundError):
        return Refusal("there is no such file (it must exist before the run starts)", 0, f'"{path}"')
    return Refusal(f"the file cannot be read ({failure.strerror})", 0, f'"{path}"')


def _read(path: str, directory: Path) -> bytes:
    try:
        with open(locate(path, directory), "rb") as stream:
            # Asking for the limit outright would set that much memory aside for every small file.
            content = stream.read(1 << 16)
            if len(content) == 1 << 16:
                content += stream.read(MAX_TEXT)
    except OSError as failure:
        raise _unreadable(path, failure) from None
    if len(content) > MAX_TEXT:
        raise Refusal(f"the file is larger than the limit of {MAX_TEXT:,} bytes", 0, f'"{path}"')
    return content


def read_text(path: str, directory: Path) -> str:
    """The file's text exactly, with its line ends and byte-order mark."""
    try:
        return _read(path, directory).decode()
    except UnicodeDecodeError:
        raise Refusal("the file is not UTF-8 text (filebase64 reads any file)", 0, f'"{path}"') from None


@builtin(STRING, returns=STRING)
def file(path: str, *, directory: Path) -> Value:
    return read_text(path, directory)


@builtin(STRING, returns=STRING)
def filebase64(path: str, *, directory: Path) -> Value:
    return to_base64(_read(path, directory))


def _hash(algorithm: str, spell: Callable[[bytes], str]) -> Builtin:
    @builtin(STRING, returns=STRING)
    def hash_file(path: str, *, directory: Path) -> Value:
        import hashlib

        try:
            with open(locate(path, directory), "rb") as stream:
                if stat.S_ISCHR(os.fstat(stream.fileno()).st_mode):
                    raise Refusal("it is a device, which may never end", 0, f'"{path}"')
                hashed = hashlib.file_digest(stream, lambda: hashlib.new(algorithm, usedforsecurity=False))
        except OSError as failure:
            raise _unreadable(path, failure) from None
        return spell(hashed.digest())

    return hash_file


filemd5 = _hash("md5", bytes.hex)
filesha1 = _hash("sha1", bytes.hex)
filesha256 = _hash("sha256", bytes.hex)
filesha512 = _hash("sha512", bytes.hex)
filebase64sha256 = _hash("sha256", to_base64)
filebase64sha512 = _hash("sha512", to_base64)


@builtin(STRING, returns=BOOL)
def fileexists(path: str, *, directory: Path) -> Value:
    try:
        mode = os.stat(locate(path, directory)).st_mode
    except FileNotFoundError:
        return False
    except OSError as failure:
        raise _unreadable(path, failure) from None
    if not stat.S_ISREG(mode):
        raise Refusal(
            f"it is a {'directory' if stat.S_ISDIR(mode) else 'device or pipe'}, not a file", 0, f'"{path}"'
        )
    return True


@builtin(STRING, returns=STRING)
def abspath(path: str, *, directory: Path) -> Value:
    return clean(posixpath.join(directory, path))


@builtin(STRING, returns=STRING)
def pathexpand(path: str) -> Value:
    return _expand_home(path)


@builtin(STRING, returns=STRING)
def basename(path: str) -> Value:
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")


@builtin(STRING, returns=STRING)
def dirname(path: str) -> Value:
    return clean(posixpath.dirname(path))
