"""Which functions there are. A family's file is imported when one of its functions is first called."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from headway.hcl.structure import Function

if TYPE_CHECKING:
    from headway.functions.builtin import Builtin

MAX_TEMPLATE_DEPTH = 32
"""How many templates may be open at once, each rendering the next."""
_FAMILIES = {
    "conversions": "tobool tolist tomap tonumber toset tostring list map"
    " ephemeralasnull issensitive nonsensitive sensitive",
    "crypto": "base64sha256 base64sha512 bcrypt md5 rsadecrypt sha1 sha256 sha512 uuid uuidv5",
    "csv": "csvdecode",
    "encodings": "base64decode base64encode base64gunzip base64gzip textdecodebase64 textencodebase64"
    " urldecode urlencode",
    "files": "abspath basename dirname file filebase64 filebase64sha256 filebase64sha512 fileexists filemd5"
    " filesha1 filesha256 filesha512 pathexpand",
    "formatting": "format formatlist",
    "globs": "fileset",
    "json": "jsondecode jsonencode",
    "maps": "keys lookup merge transpose values zipmap",
    "networks": "cidrcontains cidrhost cidrnetmask cidrsubnet cidrsubnets",
    "numbers": "abs ceil floor log max min parseint pow range signum sum",
    "patterns": "regex regexall replace",
    "searching": "alltrue anytrue coalesce coalescelist contains index length matchkeys one",
    "sequences": "chunklist compact concat distinct element flatten reverse slice sort",
    "sets": "setintersection setproduct setsubtract setunion",
    "strings": "chomp endswith indent join lower split startswith strcontains strrev substr title trim"
    " trimprefix trimspace trimsuffix upper",
    "templates": "templatefile templatestring",
    "times": "formatdate plantimestamp timeadd timecmp timestamp",
    "yaml": "yamldecode yamlencode",
}
_FAMILY_OF = {name: family for family, names in _FAMILIES.items() for name in names.split()}
_ONLY_SPELLING_PATHS = {"abspath", "basename", "dirname", "pathexpand"}
READING_FILES = frozenset({*_FAMILIES["files"].split(), "fileset", "templatefile"} - _ONLY_SPELLING_PATHS)


def builtin_names() -> Iterable[str]:
    """`list` and `map` are left out, since they exist only to say what replaced them."""
    return _FAMILY_OF.keys() - {"list", "map"}


def find_builtin(name: str) -> Builtin | None:
    """In Python, a name that would hide a builtin or a module ends in an underscore."""
    if name not in _FAMILY_OF:
        return None
    defined = vars(import_module(f"{__package__}.{_FAMILY_OF[name]}"))
    found: Builtin = defined.get(f"{name}_") or defined[name]
    return found


class Functions:
    """The built-in functions of one phase of one run.

    Files are found relative to `directory`. Functions that give a new answer each time are unknown unless
    `applying`, and `plantimestamp` is unknown without a `plan_timestamp`. `stored_gzip` finds a gzip of some
    content that state already holds: see `gzip_finder`.
    """

    def __init__(
        self,
        directory: Path,
        *,
        plan_timestamp: str | None,
        applying: bool,
        stored_gzip: Callable[[bytes], str | None] | None = None,
    ) -> None:
        self._bound: dict[str, Function] = {}
        self._supplies: Mapping[str, object] = {
            "directory": directory.absolute(),
            "plan_timestamp": plan_timestamp,
            "applying": applying,
            "stored_gzip": stored_gzip,
            "functions": self,
        }

    def function(self, name: str) -> Function | None:
        function = self._bound.get(name)
        if function is None and (builtin := find_builtin(name.removeprefix("core::"))):
            function = self._bound[name] = builtin.bind(self._supplies)
        return function

    def function_names(self) -> Iterable[str]:
        return builtin_names()
