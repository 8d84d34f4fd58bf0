"""The messages in headway's source, and which of them give advice."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import headway

SOURCE = Path(headway.__file__).parent

_VERBS = (
    "add|apply|change|check|choose|compare|continue|convert|create|declare|decrypt|delete|derive|destroy|"
    "dismiss|end|fix|free|generate|get|give|go|import|keep|leave|look|make|mark|move|name|override|pass|pick|"
    "plan|publish|put|raise|remove|rename|replace|resolve|restore|resume|review|run|save|say|see|select|set|"
    "start|stop|take|try|unset|use|wait|write"
)
_CONDITION = r"((to|if|once|unless|for|in|with|where|elsewhere)\b[^.]*?,\ |or\ |then\ )?"
_ORDER = rf"(?=[A-Z])(?i:{_CONDITION}(first\ )?({_VERBS})\ )"
_ADVICE = re.compile(
    rf"""(?x)
      ^\ ?{_ORDER} .* [.:](\s|$)                # Unlike a heading, an order is a whole sentence.
    | ([.?!]\s|\n\n) {_ORDER}
    | ([;:]|,\ so|,\ or)\ ({_VERBS})\ [^{{]
    | [`"]headway\ [a-z-] | \n\ +headway\ [a-z] | pip\ install
    | [.}}]\ -[a-z-]+\ (accepts|answers) | ,\ with\ -[a-z] | Did\ you\ mean
    | ([Tt]his|A)\ run\ needs | It\ needs\ \{{ | Once\ checked | Signal\ again | Ctrl-C\ ends
    """
)
_COMFORT = re.compile(
    r"[Nn]othing (is lost|was changed|was compared)|left as it is|was (begun|touched)"
    r"|(made|done) is in the state"
)
# The arguments of these are help, which describes a flag or a command and is no answer to a problem.
_HELP = {"Command", "Flag"}


def _texts(node: ast.AST) -> Iterator[tuple[int, str]]:
    match node:
        case ast.Expr(value=ast.Constant()):
            pass
        case ast.Call(func=ast.Name(id=name)) if name in _HELP:
            pass
        case ast.Constant(value=str(text)):
            yield node.lineno, text
        case ast.JoinedStr(values=parts):
            yield (
                node.lineno,
                "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts),
            )
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _texts(child)


def texts_in(path: Path) -> Iterator[tuple[int, str]]:
    """Each string with its line, but for docstrings and help. `{}` is what an f-string fills in."""
    return _texts(ast.parse(path.read_text()))


@cache
def messages() -> dict[str, str]:
    """Each text of the source, with a place that has it."""
    return {
        text: f"{path.relative_to(SOURCE)}:{line}"
        for path in sorted(SOURCE.rglob("*.py"))
        for line, text in texts_in(path)
    }


def gives_advice(text: str) -> bool:
    """Whether it has a sentence that gives an order, names a command, or says that nothing is lost."""
    return bool(_ADVICE.search(text) or _COMFORT.search(text))
