"""Tokens to the tree of a template: escapes, strip markers, flush heredocs and directives."""

import re
from collections.abc import Callable, Sequence
from unicodedata import normalize

from msgspec import Struct

from headway.diagnostics import Range, did_you_mean, error
from headway.hcl import nodes
from headway.hcl.cursor import Cursor
from headway.hcl.lexer import DIRECTIVE, INTERPOLATION, NAME, QUOTE, SEQUENCE_END, TEMPLATE_END, TEXT
from headway.hcl.nodes import Literal, Node

_ESCAPE = r"\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\.|\$\$\{|%%\{"
_ESCAPES = {"\\n": "\n", "\\r": "\r", "\\t": "\t", '\\"': '"', "\\\\": "\\", "$${": "${", "%%{": "%{"}
_DIRECTIVES = ("if", "else", "endif", "for", "endfor")


class _Text(Struct):
    """Literal text, which what comes later may still trim."""

    range: Range
    text: str


class _Directive(Struct, frozen=True):
    range: Range
    keyword: str
    subject: Node | None = None
    names: tuple[str | None, str] = (None, "")


_Piece = _Text | _Directive | Node


def loop_header(cursor: Cursor) -> tuple[str | None, str]:
    """What follows `for`, up to the collection: the names for the key, if any, and for the value."""
    key_name = None
    value_name = cursor.expect(NAME, 'a variable\'s name after "for"')
    if cursor.take(","):
        key_name = value_name
        value_name = cursor.expect(NAME, "a second variable's name")
    if not cursor.take_keyword("in"):
        raise cursor.unexpected('"in" and a collection')
    return key_name, value_name


class TemplateParser:
    """Reads one template into a flat row of pieces, trims them, and only then nests the directives."""

    def __init__(self, cursor: Cursor, expression: Callable[[Cursor], Node]) -> None:
        self._cursor = cursor
        self._expression = expression
        self._pieces: list[_Piece] = []
        self._at = 0

    def enclosed(self) -> Node:
        """A quoted string or a heredoc."""
        cursor = self._cursor
        start = cursor.start
        quoted = cursor.kind == QUOTE
        flush = cursor.word().startswith("<<-")
        cursor.open("string")
        self._read(quoted=quoted)
        cursor.close(TEMPLATE_END, "the end of the string")
        if flush:
            _remove_indentation(self._pieces)
        return self._build(cursor.since(start))

    def bare(self) -> Node:
        self._read(quoted=False)
        return self._build(self._cursor.since(0))

    def _read(self, *, quoted: bool) -> None:
        cursor = self._cursor
        pieces = self._pieces
        strip_next = False
        while cursor.kind in (TEXT, INTERPOLATION, DIRECTIVE):
            if cursor.kind == TEXT:
                text = self._unescape() if quoted else cursor.word().replace("$${", "${").replace("%%{", "%{")
                pieces.append(_Text(cursor.here(), text.lstrip() if strip_next else text))
                strip_next = False
                cursor.advance()
                continue
            if cursor.word().endswith("~") and pieces and isinstance(last := pieces[-1], _Text):
                last.text = last.text.rstrip()
            start = cursor.start
            is_directive = cursor.kind == DIRECTIVE
            cursor.open("directive" if is_directive else "interpolation")
            pieces.append(self._directive(start) if is_directive else self._expression(cursor))
            strip_next = cursor.word() == "~}"
            hint = ' (for a literal "${", write "$${")' if cursor.kind == ":" else ""
            cursor.close(SEQUENCE_END, f'"}}" to end the sequence{hint}')

    def _unescape(self) -> str:
        cursor = self._cursor

        def replace(found: re.Match[str]) -> str:
            if found[0] in _ESCAPES:
                return _ESCAPES[found[0]]
            code = int(found[0][2:] or "-1", 16)
            if 0 <= code < 0xD800 or 0xDFFF < code <= 0x10FFFF:
                return chr(code)
            detail = (
                "A backslash may be followed by n, r, t, a quote, or the code of a character as uNNNN or "
                "UNNNNNNNN. For a backslash itself, write two."
            )
            range = cursor.locate(cursor.start + found.start(), cursor.start + found.end())
            raise error("Invalid escape sequence", detail, range)

        return re.sub(_ESCAPE, replace, cursor.word())

    def _directive(self, start: int) -> _Directive:
        cursor = self._cursor
        keyword = cursor.expect(NAME, 'a directive such as "if" or "for" (for a literal "%{", write "%%{")')
        if keyword not in _DIRECTIVES:
            detail = f'The directives are {", ".join(_DIRECTIVES)}. For a literal "%{{", write "%%{{".'
            raise error("Unknown directive", detail + did_you_mean(keyword, _DIRECTIVES), cursor.since(start))
        names = loop_header(cursor) if keyword == "for" else (None, "")
        subject = self._expression(cursor) if keyword in ("if", "for") else None
        return _Directive(cursor.locate(start, cursor.end), keyword, subject, names)

    def _build(self, range: Range) -> Node:
        if len(self._pieces) == 1 and isinstance(self._pieces[0], Node):
            return nodes.Group(range, self._pieces[0])
        node, ending = self._sequence(range)
        if ending:
            detail = f'This "{ending.keyword}" belongs to no directive before it.'
            raise error("Unexpected directive", detail, ending.range)
        return node

    def _sequence(self, range: Range) -> tuple[Node, _Directive | None]:
        """The pieces up to the first `else`, `endif` or `endfor` of this level, and that directive."""
        parts: list[Node] = []
        texts: list[str] = []
        ending = None
        while self._at < len(self._pieces):
            piece = self._pieces[self._at]
            self._at += 1
            if isinstance(piece, _Text):
                texts.append(piece.text)
                continue
            if isinstance(piece, _Directive):
                if piece.subject is None:
                    ending = piece
                    break
                piece = self._nested(piece, piece.subject)
            parts += [_literal(range, texts), piece] if texts else [piece]
            texts = []
        if not parts:
            return _literal(range, texts), ending
        return nodes.Template(range, [*parts, _literal(range, texts)] if texts else parts), ending

    def _nested(self, opening: _Directive, subject: Node) -> Node:
        self._cursor.descend()
        body, ending = self._sequence(opening.range)
        otherwise: Node = Literal(opening.range, "")
        if ending and (opening.keyword, ending.keyword) == ("if", "else"):
            otherwise, ending = self._sequence(ending.range)
        self._cursor.ascend()
        wanted = f"end{opening.keyword}"
        if ending is None:
            raise error("Unclosed directive", f'This "{opening.keyword}" has no "{wanted}".', opening.range)
        if ending.keyword != wanted:
            detail = f'Expected "{wanted}", to end the "{opening.keyword}" on line {opening.range.line}.'
            raise error("Unexpected directive", detail, ending.range)
        range = opening.range.to(ending.range)
        if opening.keyword == "if":
            return nodes.Conditional(range, [(subject, body)], otherwise)
        return nodes.Repetition(range, nodes.For(range, *opening.names, subject, body))


def _literal(range: Range, texts: Sequence[str]) -> Node:
    return Literal(range, normalize("NFC", "".join(texts)))


def _remove_indentation(pieces: Sequence[_Piece]) -> None:
    """Take from each line the indentation that all have. Blank lines neither count nor change."""
    firsts: list[_Text] = []
    starts_line = True
    for piece in pieces:
        if not isinstance(piece, _Text):
            if starts_line:
                return
            continue
        ends_line = piece.text.endswith("\n")
        if starts_line and not (ends_line and piece.text.isspace()):
            firsts.append(piece)
        starts_line = ends_line
    shared = min((len(each.text) - len(each.text.lstrip()) for each in firsts), default=0)
    for each in firsts:
        each.text = each.text[shared:]
