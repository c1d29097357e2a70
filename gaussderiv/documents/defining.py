"""The commands that define macros and environments."""

from __future__ import annotations

from collections.abc import Sequence

from gaussderiv.documents.macros import Command, Expander, Macro, Parameter, in_doubt
from gaussderiv.documents.tokens import Stream, Token, latex, spelled


def _mandatory(stream: Stream, call: Token) -> Sequence[Token]:
    return stream.argument()


def _star(stream: Stream, call: Token) -> Sequence[Token]:
    return [call.saying("*")] * stream.accept("*")


def _optional(default: Sequence[Token]) -> Parameter:
    def read(stream: Stream, call: Token) -> Sequence[Token]:
        given = stream.optional()
        return [call.saying(token.text) for token in default] if given is None else given

    return read


def _delimited(closing: Sequence[str]) -> Parameter:
    def read(stream: Stream, call: Token) -> Sequence[Token]:
        """TeX takes away a pair of braces around the whole argument."""
        tokens = stream.until(*closing)
        inner = Stream(tokens)
        bare = inner.argument() if tokens and tokens[0].text == "{" else tokens
        return tokens if inner.waiting else bare

    return read if closing else _mandatory


def _body(environment: str) -> Parameter:
    return lambda stream, call: stream.body(environment)


def _latex_macro(stream: Stream) -> Macro:
    """From [count][default]{body}."""
    count, default = spelled(stream.optional() or []), stream.optional()
    parameters: list[Parameter] = [_mandatory] * (int(count) if count in tuple("123456789") else 0)
    parameters[:1] = parameters[:1] if default is None else [_optional(default)]
    return Macro(tuple(stream.argument()), tuple(parameters))


def _document_macro(stream: Stream, at: Token, name: str) -> Macro:
    """From {specification}{body}, as in xparse."""
    kinds = {"m": _mandatory, "s": _star, "o": _optional(latex("-NoValue-")), "b": _body(name)}
    specification, body = Stream(stream.argument()), tuple(stream.argument())
    parameters = []
    while kind := spelled(specification.argument()):
        if kind == "O" or kind in kinds:
            parameters.append(kinds.get(kind) or _optional(specification.argument()))
        elif kind not in "+!":
            return in_doubt(Macro(body), at, f"the arguments of {name} are not followed")
    return Macro(body, tuple(parameters))


def _new_command(tex: Expander, token: Token) -> None:
    tex.stream.accept("*")
    name = spelled(tex.stream.argument())
    is_xparse = token.text.endswith("DocumentCommand")
    macro = _document_macro(tex.stream, token, name) if is_xparse else _latex_macro(tex.stream)
    is_taken = tex.macros[name].alias != r"\relax" if name in tex.macros else tex.is_defined(name)
    if not (is_taken and token.text.lower().startswith(r"\provide")):
        tex.define(name, macro, token)


def _new_environment(tex: Expander, token: Token) -> None:
    tex.stream.accept("*")
    name = tex.name()
    is_xparse = token.text.endswith("DocumentEnvironment")
    begin = _document_macro(tex.stream, token, name) if is_xparse else _latex_macro(tex.stream)
    if token.text.endswith("Environ"):  # the environ package's, which has its body in \BODY
        body = latex(f"#{len(begin.parameters) + 1}")
        code = (new for t in begin.body for new in (body if t.text == r"\BODY" else [t]))
        begin, end = Macro(tuple(code), (*begin.parameters, _body(name))), tex.stream.optional()
    else:
        end = tex.stream.argument()
    tex.define("\\" + name, begin, token)
    tex.define(r"\end" + name, Macro(tuple(end or ())), token)


def _skip_body(tex: Expander, token: Token) -> None:
    r"""\comment or \verbatim, where it begins an environment of the author's."""
    if token.depth and tex.groups and rf"\end{tex.groups[-1].name}" in tex.macros:
        tex.stream.body(tex.groups[-1].name)


def _def(tex: Expander, token: Token) -> None:
    name = spelled(tex.stream.argument())
    pattern: list[list[str]] = [[]]  # what stands before the first parameter, and after each
    tokens = iter(tex.stream.until("{"))
    for text in (t.text for t in tokens):
        if text == "#":
            next(tokens, None)
            pattern.append([])
        elif text != " ":
            pattern[-1].append(text)
    body = tex.stream.until("}")
    body = tex.expanded(body) if token.text in (r"\edef", r"\xdef") else body
    tex.is_global |= token.text in (r"\gdef", r"\xdef")
    parameters = tuple(map(_delimited, pattern[1:]))
    tex.define(name, Macro(tuple(body), parameters, tuple(pattern[0])), token)


def _let(tex: Expander, token: Token) -> None:
    name = spelled(tex.stream.argument())
    tex.stream.accept("=")
    other = spelled(tex.stream.argument())
    # The space keeps a built-in meaning safe from a later redefinition of its name.
    is_plain = other[2:] and other not in tex.commands and not tex.expandable(other)
    built_in = Macro((latex("~")[0].saying(other + " " * bool(is_plain)),), alias=other)
    tex.define(name, tex.macros.get(other, built_in), token)


def _new_if(tex: Expander, token: Token) -> None:
    name = spelled(tex.stream.argument())
    tex.define(name, Macro(latex(r"\iffalse"), alias=r"\iffalse"), token)
    for value in ("true", "false"):
        body = (*latex(r"\let"), latex("~")[0].saying(name), *latex(rf"\if{value}"))
        tex.define(f"\\{name[3:]}{value}", Macro(body), token)


def _operator(tex: Expander, token: Token) -> None:
    tex.stream.accept("*")
    name, text = spelled(tex.stream.argument()), tex.stream.argument()
    tex.is_global = True
    tex.define(name, Macro((*latex(r"\operatorname{"), *text, *latex("}"))), token)


def _paired_delimiter(tex: Expander, token: Token) -> None:
    name, left, right = (tex.stream.argument() for _ in range(3))
    macro = Macro((*left, *latex("#3"), *right), (_star, _optional(()), _mandatory))
    tex.define(spelled(name), macro, token)


def _prefix(tex: Expander, token: Token) -> None:
    tex.is_global |= token.text == r"\global"


# Macros use boxes to size their brackets, and environments to hide their bodies.


def _set_box(tex: Expander, token: Token) -> None:
    register = spelled(tex.stream.argument())
    tex.stream.accept("=")
    tex.stream.accept(r"\hbox") or tex.stream.accept(r"\vbox")
    if tex.stream.accept(r"\bgroup"):
        tex.open_group("{", f"it is in the box of {token.place}, which may never be typeset")
        return
    content = tex.stream.argument() if tex.stream.peek() == "{" else []
    tex.boxes[register] = [t for t in content if t.text != "$" or not tex.in_math]


def _box(tex: Expander, token: Token) -> None:
    tex.stream.push(tex.boxes.pop(spelled(tex.stream.argument()), []))


def _box_dimension(tex: Expander, token: Token) -> None:
    tex.stream.argument()
    tex.stream.accept("=")


COMMANDS: dict[str, Command] = {
    "newcommand renewcommand providecommand DeclareRobustCommand newrobustcmd renewrobustcmd "
    "NewDocumentCommand RenewDocumentCommand ProvideDocumentCommand "
    "DeclareDocumentCommand": _new_command,
    "newenvironment renewenvironment NewDocumentEnvironment RenewDocumentEnvironment "
    "DeclareDocumentEnvironment NewEnviron RenewEnviron": _new_environment,
    "@skipbody comment verbatim": _skip_body,
    "def gdef edef xdef": _def,
    "let LetLtxMacro NewCommandCopy RenewCommandCopy": _let,
    "newif": _new_if,
    "DeclareMathOperator": _operator,
    "DeclarePairedDelimiter": _paired_delimiter,
    "global long outer protected": _prefix,
    "setbox": _set_box,
    "box unvbox unhbox copy usebox": _box,
    "ht dp wd": _box_dimension,
}
