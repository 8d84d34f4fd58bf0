"""Tokens to the arguments and blocks of a file in native syntax."""

import re
from functools import partial

from headway.diagnostics import Diagnostics, HeadwayError, Range, Source, error
from headway.hcl.body import NativeBody, duplicate_argument
from headway.hcl.cursor import Cursor, too_deep
from headway.hcl.expression import NativeExpression
from headway.hcl.lexer import END, NAME, NEWLINE, QUOTE, STRING, Lexer
from headway.hcl.nodes import Literal
from headway.hcl.parser import expression
from headway.hcl.structure import Attribute, Block, Body
from headway.hcl.template_parser import TemplateParser

MAX_SYNTAX_ERRORS = 20
_TOP_LEVEL_BLOCK = r'(?m)^[a-z_]+(?: +"[^"\n]*")+ *\{'


def parse_body(source: Source) -> Body:
    """After a syntax error, reading goes on at the next unindented block, only to find more errors."""
    locate = partial(Range, source)
    problems = Diagnostics()
    start = 0
    if "\n" not in (written := source.text.strip()) and "\r" in written:
        # After a comment at its top, such a file would be read as empty, and all its objects be destroyed.
        detail = f"The lines of {source.name} end in carriage returns alone. Save it with LF or CRLF."
        at = source.text.index("\r")
        raise error("Invalid line endings", detail, locate(at, at + 1))
    for _ in range(MAX_SYNTAX_ERRORS):
        reached = start
        try:
            cursor = Cursor(source.text, locate, Lexer(source.text, locate).code(start), lines_matter=True)
            try:
                body = _file(cursor, problems)
            finally:
                reached = cursor.end
        except HeadwayError as failure:
            problems.add(*failure.diagnostics)
        else:
            problems.raise_errors()
            return body
        following = re.compile(_TOP_LEVEL_BLOCK).search(source.text, reached + 1)
        if not following:
            break
        start = following.start()
    raise HeadwayError(problems)


def _file(cursor: Cursor, problems: Diagnostics) -> Body:
    try:
        body = _body(cursor, cursor.locate(0, 0), problems)
    except RecursionError:
        raise too_deep(cursor.here()) from None
    if cursor.kind != END:
        raise cursor.unexpected("an argument or a block")
    return body


def _body(cursor: Cursor, range: Range, problems: Diagnostics) -> Body:
    attributes: dict[str, Attribute] = {}
    blocks: list[Block] = []
    cursor.skip_lines()
    while cursor.kind == NAME:
        name = cursor.word()
        name_range = cursor.here()
        cursor.advance()
        if cursor.take("="):
            attribute = Attribute(name, NativeExpression(expression(cursor)), name_range)
            if (first := attributes.setdefault(name, attribute)) is not attribute:
                problems.add(duplicate_argument(first, name_range))
        else:
            blocks.append(_block(cursor, name, name_range, problems))
        if cursor.kind not in (NEWLINE, END):
            hint = " (arguments are not separated by commas)" if cursor.kind == "," else ""
            raise cursor.unexpected(f"the end of the line{hint}")
        cursor.skip_lines()
    if cursor.kind in (STRING, QUOTE):
        raise cursor.unexpected("the name of an argument or a block, without quotes")
    return NativeBody(range, attributes, blocks)


def _block(cursor: Cursor, type: str, type_range: Range, problems: Diagnostics) -> Block:
    labels = []
    while cursor.kind in (STRING, NAME, QUOTE):
        labels.append(_label(cursor))
    if cursor.kind != "{":
        raise cursor.unexpected('"{" to open the block' if labels else '"=" and a value, or "{" and a block')
    header = cursor.since(type_range.start)
    cursor.open("block", lines_matter=True)
    if cursor.kind == NAME:
        body = _one_line_body(cursor, header)
        cursor.close("}", '"}" (a block on one line holds one argument, and ends on that line)')
    else:
        body = _body(cursor, header, problems)
        cursor.close("}", 'an argument, a block or "}"')
    return Block(type, tuple(labels), body, header)


def _one_line_body(cursor: Cursor, header: Range) -> Body:
    name = cursor.word()
    name_range = cursor.here()
    cursor.advance()
    cursor.expect("=", '"=" (a block on one line holds one argument, and no block)')
    return NativeBody(header, {name: Attribute(name, NativeExpression(expression(cursor)), name_range)}, ())


def _label(cursor: Cursor) -> str:
    if cursor.kind != QUOTE:
        return cursor.expect(cursor.kind, "a label").strip('"')
    node = TemplateParser(cursor, expression).enclosed()
    if isinstance(node, Literal) and isinstance(node.value, str):
        return node.value
    raise error("Invalid block label", "A label is plain text, with no ${...} or %{...} in it.", node.range)
