"""Random files in native syntax, with blanks, line breaks and comments wherever they may stand."""

from random import Random

_NAMES = ("a", "bb", "type", "in", "long_name", "a-b", "größe", "e\u0301", "名前")
_OPERATORS = ("+", "-", "*", "/", "%", "==", "!=", "<", ">=", "&&", "||")


class Untidy:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)

    def file(self) -> str:
        text = self.body(2)
        return text.replace("\n", "\r\n") if self.random.random() < 0.1 else text

    def pick(self, *choices):
        return self.random.choice(choices)

    def few(self) -> range:
        return range(self.pick(0, 1, 1, 2, 3))

    def row(self, *parts: str, breaks: bool = False) -> str:
        """A part that ends in a letter is always followed by a blank."""
        gaps = [" ", " ", "  ", "\t"] * 6 + [" /* c */ "] + (["\n", "\n  ", " # c\n"] * 2 if breaks else [])
        text = ""
        for part in parts:
            glued = not text[-1:].isalnum() and text[-1:] in ("", *"([{,") and self.random.random() < 0.6
            text += ("" if glued else self.random.choice(gaps)) + part
        return text

    def line_end(self) -> str:
        return self.pick("\n", "\n", "\n", "  \n", "\n\n", " # c\n", "// c \n", "\n # c\n", " /* c */\n")

    def body(self, depth: int) -> str:
        lines = []
        for name in self.random.sample(_NAMES, self.random.randint(1, 5)):
            kind = self.random.random()
            labels = [self.pick("x", '"y"', '"\\u0041 \\""') for _ in self.few()]
            header = " ".join([self.pick(name, "variable"), *labels])
            if kind < 0.2 and depth:
                lines.append(f"{header} {{{self.line_end()}{self.body(depth - 1)}  }}{self.line_end()}")
            elif kind < 0.25:
                lines.append(f"{header}{self.row('{', name, '=', self.expression(1), '}')}\n")
            elif kind < 0.3:
                inside = self.row(self.expression(1), breaks=True)
                lines.append(f"{name}= <<-EOT\n   text ${{{inside} }}\n %{{if  a~}}x%{{ endif}}\n  EOT\n")
            else:
                lines.append(self.row(name, "=", self.expression(3)) + self.line_end())
        return "".join(lines)

    def expression(self, depth: int, breaks: bool = False) -> str:
        def inner(breaks: bool = True) -> str:
            return self.expression(depth - 1, breaks)

        def items() -> list[str]:
            return [part for _ in self.few() for part in (inner(), ",")]

        def pair() -> str:
            key = self.pick(*_NAMES, '"k"', "(a)")
            return self.row(key, self.pick("=", "=", ":"), inner(False)) + self.pick(",", self.line_end())

        if not depth or self.random.random() < 0.2:
            return self.pick(
                "1", "2.5", "a", "a.b", "a.0.b", "list", '"map"', '"s"', '""', '"$${x}"', "a[*].b"
            )
        return self.pick(
            lambda: self.row(inner(breaks), self.pick(*_OPERATORS), inner(breaks), breaks=breaks),
            lambda: self.row(self.pick("-", "!"), inner(breaks), breaks=breaks),
            lambda: self.row(inner(breaks), "?", inner(breaks), ":", inner(breaks), breaks=breaks),
            lambda: self.row(inner(breaks), "[", inner(), "]", ".", "b", breaks=breaks),
            lambda: self.row("a", ".", "*", ".", "b", breaks=breaks),
            lambda: "(" + self.row(inner(), ")", breaks=True),
            lambda: "[" + self.row(*items(), "]", breaks=True),
            lambda: (
                self.pick("f(", "p :: q::f (") + self.row(*items(), "a", self.pick(")", "...)"), breaks=True)
            ),
            lambda: "{" + self.pick("", self.line_end()) + "".join(pair() for _ in self.few()) + "}",
            lambda: "[" + self.row("for", "k", ",", "v", "in", inner(), ":", inner(), "]", breaks=True),
            lambda: (
                "{"
                + self.row(
                    "for", "v", "in", inner(), ":", "v", "=>", "v", "...", "if", inner(), "}", breaks=True
                )
            ),
            lambda: f'"x ${{{self.row(inner())} ~}}${{a}}%{{ for v in {inner()} }}y%{{endfor}}"',
            lambda: f'"${{ ({inner()}) }}"',
            lambda: f'"${{ f({inner()})}}"',
        )().lstrip(" \t")
