"""The language: native and JSON syntax, expressions and templates."""
