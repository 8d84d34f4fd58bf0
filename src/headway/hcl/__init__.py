"""The language: native and JSON syntax, expressions and templates."""

from headway.hcl.files import parse_expression, parse_file, parse_template, read_source
from headway.hcl.lexer import is_identifier
from headway.hcl.scopes import ChildScope, FixedScope, FunctionTable, constant
from headway.hcl.structure import (
    Attribute,
    Block,
    Body,
    CallError,
    Content,
    Expression,
    Function,
    Scope,
    Shape,
    Traversal,
)

__all__ = [
    "Attribute",
    "Block",
    "Body",
    "CallError",
    "ChildScope",
    "Content",
    "Expression",
    "FixedScope",
    "Function",
    "FunctionTable",
    "Scope",
    "Shape",
    "Traversal",
    "constant",
    "is_identifier",
    "parse_expression",
    "parse_file",
    "parse_template",
    "read_source",
]
