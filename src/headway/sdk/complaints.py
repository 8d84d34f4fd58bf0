"""What a call has to tell the user: errors and warnings, with no secret in them."""

from __future__ import annotations

import os
import sysconfig
import traceback
from collections.abc import Iterator

from msgspec import Struct

from headway.sdk.codec import WrongType
from headway.sdk.errors import Error
from headway.sdk.matching import elements, member
from headway.sdk.shapes import Shape
from headway.values import Container, Null, Path, Unknown, Value, format_number, is_number

_SDK = os.path.dirname(__file__) + os.sep
_SHORTEST_SECRET = 4
"""Masking anything shorter would garble the text, and give the secret away by doing so."""


class Complaint(Struct, frozen=True):
    summary: str
    detail: str = ""
    path: Path = ()
    warning: bool = False


def complaint_about(fault: BaseException, home: str, path: Path = ()) -> Complaint:
    """An exception as the user sees it. `home` is the folder of the provider's own code."""
    while isinstance(fault, BaseExceptionGroup):
        fault = fault.exceptions[0]
    if isinstance(fault, Error):
        return Complaint(fault.summary, fault.detail, (*path, fault.attribute) if fault.attribute else path)
    if isinstance(fault, WrongType):
        return Complaint("Provider produced a value of the wrong type", str(fault), path)
    headline, _, rest = "".join(traceback.format_exception_only(fault)).strip().partition("\n")
    return Complaint(headline, f"{rest}\n\n{_own_frame(fault, home)}".strip(), path)


def _own_frame(fault: BaseException, home: str) -> str:
    """The last line of the provider's own code that the exception passed through."""
    frames = [
        each for each in traceback.extract_tb(fault.__traceback__) if not each.filename.startswith(_SDK)
    ]
    standard = sysconfig.get_path("stdlib")
    libraries = (standard, sysconfig.get_path("purelib"))
    at_home = [each for each in frames if each.filename.startswith(home + os.sep)]
    choices = (
        [each for each in at_home if not each.filename.startswith(libraries)]
        or at_home
        or [each for each in frames if not each.filename.startswith(libraries)]
        or frames
    )
    if not choices:
        return ""
    frame = choices[-1]
    return f"Raised in {frame.name}, at {frame.filename}:{frame.lineno}\n    {frame.line}"


def secrets_in(shape: Shape, value: Value) -> Iterator[str]:
    """The text of each sensitive or write-only attribute."""
    if shape.element and shape.record:
        for each in elements(value):
            yield from secrets_in(shape.element, each)
    for field in shape.fields.values():
        inner = member(value, field)
        if field.options.sensitive or field.options.write_only:
            yield from _texts(inner)
        elif not isinstance(inner, Null | Unknown):
            yield from secrets_in(field.shape, inner)


def _texts(value: Value) -> Iterator[str]:
    if isinstance(value, Container):
        for each in value.children():
            yield from _texts(each)
    elif isinstance(value, str):
        # Exceptions often quote with `repr`.
        yield from (value, repr(value)[1:-1])
    elif is_number(value):
        yield format_number(value)


def masked(text: str, secrets: set[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "(sensitive value)")
    return text
