"""Expands an author's macros, conditionals and \\input. TeX itself is never run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gaussderiv import limits
from gaussderiv.documents.sources import read_tokens
from gaussderiv.documents.tokens import Source, Stream, Token, spelled, tokenize
from gaussderiv.errors import LimitError

# In prose, only a macro that can lead to one of these is expanded.
_STRUCTURAL = frozenset(
    [
        r"\begin",
        r"\end",
        r"\[",
        r"\]",
        r"$$",
        r"\input",
        r"\include",
        r"\newcommand",
        r"\renewcommand",
        r"\def",
    ]
)
_END_OF_FILE = "\\end of file"
# What these packages define, as far as formulas need it.
_PACKAGES = {
    "physics": r"""\makeatletter
        \DeclarePairedDelimiter\norm{\lVert}{\rVert} \DeclarePairedDelimiter\abs{\lvert}{\rvert}
        \DeclarePairedDelimiter\pqty() \DeclarePairedDelimiter\bqty[]
        \def\qty{\@ifnextchar({}{\@ifnextchar[{}{\pqty}}}
        \def\vb{\@ifstar\bm\bm} \def\va{\@ifstar\vec\vec} \def\vdot{\cdot}
        \def\dd{\mathrm{d}} \def\grad{\nabla}""",
}


@dataclass(frozen=True)
class Macro:
    """`pattern` has, for each parameter, the tokens that end it; the first entry precedes all."""

    body: tuple[Token, ...]
    pattern: tuple[tuple[str, ...], ...] = ((),)
    default: tuple[Token, ...] | None = None  # of an optional first argument


def _latex(text: str) -> tuple[Token, ...]:
    return tuple(tokenize(text, Source("", text)))


class Expander:
    """`next` returns the next token that is not expanded further."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.macros: dict[str, Macro] = {}
        self.stream = Stream([])
        self.open_files: list[Path] = []
        self.files_read = 0
        self.produced = 0  # by the macro use that is being expanded
        self.boxes: dict[str, list[Token]] = {}
        self.conditionals: list[bool] = []  # for each open one, whether we decided it

    def open(self, path: Path, at: Token | None = None, is_macros: bool = False) -> None:
        if path.resolve() in self.open_files:
            raise LimitError(f"{at.place if at else path}: {path} inputs itself")
        self.files_read += 1
        limits.require(self.files_read, limits.INPUT_FILES, "the number of input files")
        self.open_files.append(path.resolve())
        self.stream.push([*read_tokens(path, is_macros), Token(_END_OF_FILE, Source("", ""), 0)])

    def next(self, in_math: bool) -> Token | None:
        while self.stream.waiting:
            token = self.stream.waiting.pop()
            text = token.text
            if text == _END_OF_FILE:
                self.open_files.pop()
            elif text in self.macros and (in_math or self._is_structural(text, set())):
                self._expand(token, self.macros[text])
            elif text in _COMMANDS and text not in self.macros:
                _COMMANDS[text](self, token)
            elif text in (r"\begin", r"\end") and self._opens_own_environment(token):
                continue
            elif _is_conditional(text):
                self.conditionals.append(False)
                return token
            else:
                return token
        return None

    def _is_structural(self, name: str, seen: set[str]) -> bool:
        seen.add(name)
        inner = {token.text for token in self.macros[name].body}
        if inner & _STRUCTURAL or name.startswith(r"\if") or inner & {r"\let"}:
            return True
        return any(
            self._is_structural(n, seen) for n in inner if n in self.macros and n not in seen
        )

    def _opens_own_environment(self, token: Token) -> bool:
        name = self.stream.argument()
        if token.text + " " + spelled(name) in self.macros:
            self._expand(token, self.macros[token.text + " " + spelled(name)])
            return True
        self.stream.push([token._replace(text="{"), *name, token._replace(text="}")])
        return False

    def _arguments(self, macro: Macro) -> list[Sequence[Token]]:
        arguments: list[Sequence[Token]] = []
        for text in macro.pattern[0]:
            self.stream.accept(text)
        for k, closing in enumerate(macro.pattern[1:]):
            if k == 0 and macro.default is not None:
                given = self.stream.optional()
                arguments.append(macro.default if given is None else given)
            else:
                arguments.append(self.stream.until(*closing) if closing else self.stream.argument())
        return arguments

    def _expand(self, call: Token, macro: Macro) -> None:
        """The body's tokens take the place of the call; an argument keeps its own."""
        if call.depth >= limits.MACRO_DEPTH:
            raise LimitError(f"{call.place}: the macro {call.text} is recursive")
        arguments, depth = self._arguments(macro), call.depth + 1
        result, body = [], iter(macro.body)
        for token in body:
            after = next(body, token).text if token.text == "#" else ""
            if after in tuple("123456789") and int(after) <= len(arguments):
                argument = arguments[int(after) - 1]
                is_default = argument is macro.default
                result += [
                    Token(t.text, *(call if is_default else t)[1:3], max(t.depth, depth))
                    for t in argument
                ]
            else:
                result.append(Token(token.text, call.source, call.offset, depth))
        self.produced = len(result) + (self.produced if call.depth else 0)
        if self.produced > limits.MACRO_TOKENS:
            raise LimitError(
                f"{call.place}: a macro expands to more than {limits.MACRO_TOKENS:,} tokens"
            )
        self.stream.push(result)

    # Definitions

    def _signature(self) -> tuple[tuple[tuple[str, ...], ...], tuple[Token, ...] | None]:
        count = spelled(self.stream.optional() or [])
        default = self.stream.optional()
        return ((),) * (
            1 + (int(count) if count in tuple("0123456789") else 0)
        ), None if default is None else tuple(default)

    def newcommand(self, token: Token) -> None:
        self.stream.accept("*")
        name = spelled(self.stream.argument())
        pattern, default = self._signature()
        macro = Macro(tuple(self.stream.argument()), pattern, default)
        if name.startswith("\\") and not (token.text == r"\providecommand" and name in self.macros):
            self.macros[name] = macro

    def document_command(self, token: Token) -> None:
        """Only mandatory arguments, after at most one optional one with a default."""
        name, specification = spelled(self.stream.argument()), Stream(self.stream.argument())
        default = tuple(specification.argument()) if specification.accept("O") else None
        rest, body = spelled(specification.waiting).replace(" ", ""), tuple(self.stream.argument())
        if name.startswith("\\") and set(rest) <= {"m"}:
            self.macros[name] = Macro(
                body, ((),) * (1 + len(rest) + (default is not None)), default
            )

    def newenvironment(self, token: Token) -> None:
        self.stream.accept("*")
        name = spelled(self.stream.argument())
        pattern, default = self._signature()
        self.macros[rf"\begin {name}"] = Macro(tuple(self.stream.argument()), pattern, default)
        self.macros[rf"\end {name}"] = Macro(tuple(self.stream.argument()))

    def definition(self, token: Token) -> None:
        name = spelled(self.stream.argument())
        pattern: list[tuple[str, ...]] = [()]
        parameters = iter(self.stream.until("{"))
        for parameter in parameters:
            if parameter.text == "#":
                next(parameters, None)
                pattern.append(())
            elif parameter.text != " ":
                pattern[-1] += (parameter.text,)
        macro = Macro(tuple(self.stream.until("}")), tuple(pattern))
        if name.startswith("\\"):
            self.macros[name] = macro

    def let(self, token: Token) -> None:
        name = spelled(self.stream.argument())
        self.stream.accept("=")
        meaning = self.stream.argument()
        # The mark keeps a built-in meaning safe from a later redefinition of its name.
        frozen = tuple(t._replace(text=t.text + " " * (len(t.text) > 2)) for t in meaning)
        is_switch = spelled(meaning) in _COMMANDS
        if name.startswith("\\"):
            self.macros[name] = self.macros.get(spelled(meaning)) or Macro(
                tuple(meaning) if is_switch else frozen
            )

    def operator(self, token: Token) -> None:
        self.stream.accept("*")
        name, text = spelled(self.stream.argument()), self.stream.argument()
        self.macros[name] = Macro((*_latex(r"\operatorname{"), *text, *_latex("}")))

    def paired_delimiter(self, token: Token) -> None:
        name, left, right = (self.stream.argument() for _ in range(3))
        inner = spelled(name) + " delimited"
        self.macros[inner] = Macro((*left, *_latex("#2"), *right), ((),) * 3, ())
        self.macros[spelled(name)] = Macro(
            (token._replace(text=r"\skip star"), token._replace(text=inner))
        )

    def skip_star(self, token: Token) -> None:
        command = self.stream.argument()
        self.stream.accept("*")
        self.stream.push(command)

    def newif(self, token: Token) -> None:
        name = spelled(self.stream.argument())
        self.macros[name] = Macro(_latex(r"\iffalse"))
        for value in ("true", "false"):
            self.macros[f"\\{name[3:]}{value}"] = Macro(_latex(rf"\let{name}\if{value}"))

    # Conditionals

    def _skip_branch(self) -> None:
        depth = 0
        while self.stream.waiting and self.stream.waiting[-1].text != _END_OF_FILE:
            text = self.stream.waiting.pop().text
            if depth == 0 and text in (r"\else", r"\fi"):
                self.conditionals += [True] * (text == r"\else")
                return
            depth += _is_conditional(text) - (text == r"\fi")

    def conditional(self, token: Token) -> None:
        is_true = token.text == r"\iftrue"
        if token.text == r"\ifx":
            first, second = (spelled(self.stream.argument()) for _ in range(2))
            is_true = first == second or (
                second in (r"\undefined", r"\@undefined") and first not in self.macros
            )
        self.conditionals += [True] * is_true
        if not is_true:
            self._skip_branch()

    def branch_end(self, token: Token) -> None:
        if self.conditionals and (token.text == r"\fi" or self.conditionals[-1]):
            self.conditionals.pop()
            if token.text == r"\else":
                self._skip_branch()

    def if_next(self, token: Token) -> None:
        wanted = "*" if token.text == r"\@ifstar" else spelled(self.stream.argument())
        yes, no = self.stream.argument(), self.stream.argument()
        self.stream.push(
            yes
            if (
                self.stream.accept(wanted)
                if token.text == r"\@ifstar"
                else self.stream.peek() == wanted
            )
            else no
        )

    def mathchoice(self, token: Token) -> None:
        display, *_ = (self.stream.argument() for _ in range(4))
        self.stream.push(display)

    # Boxes, which macros use to size their brackets

    def setbox(self, token: Token) -> None:
        register = spelled(self.stream.argument())
        self.stream.accept("=")
        content = self.stream.argument() if spelled(self.stream.argument()) == r"\hbox" else []
        self.boxes[register] = [t for t in content if t.text != "$"]

    def box(self, token: Token) -> None:
        self.stream.push(self.boxes.pop(spelled(self.stream.argument()), []))

    def box_dimension(self, token: Token) -> None:
        self.stream.argument()
        self.stream.accept("=")

    # Files

    def input(self, token: Token) -> None:
        is_package = token.text in (r"\usepackage", r"\RequirePackage")
        self.stream.optional()
        names = spelled(
            self.stream.argument() if self.stream.peek() == "{" else self.stream.until(" ")
        )
        for name in reversed(names.split(",")[:100] if is_package else [names]):
            endings = (".sty",) if is_package else (".tex", "")
            folders = (self.folder, Path(token.source.name).parent)
            paths = (folder / (name.strip() + ending) for ending in endings for folder in folders)
            path = next((p for p in paths if len(name) < 200 and p.is_file()), None)
            if path and not (is_package and path.resolve() in self.open_files):
                self.open(path, token, is_macros=True)
            elif is_package:
                self.stream.push(_latex(_PACKAGES.get(name.strip(), "")))
            else:
                self.stream.push([token._replace(text=f"\\missing {name}")])


def _is_conditional(text: str) -> bool:
    return text.startswith(r"\if") and text not in (r"\iff", r"\ifthenelse")


_COMMANDS: dict[str, Callable[[Expander, Token], None]] = {
    "\\" + name: command
    for names, command in {
        "newcommand,renewcommand,providecommand,DeclareRobustCommand": Expander.newcommand,
        "newenvironment,renewenvironment": Expander.newenvironment,
        "def,gdef,edef,xdef": Expander.definition,
        "NewDocumentCommand,RenewDocumentCommand": Expander.document_command,
        "let": Expander.let,
        "DeclareMathOperator": Expander.operator,
        "DeclarePairedDelimiter": Expander.paired_delimiter,
        "skip star": Expander.skip_star,
        "newif": Expander.newif,
        "iftrue,iffalse,ifx": Expander.conditional,
        "else,fi": Expander.branch_end,
        "@ifnextchar,@ifstar": Expander.if_next,
        "mathchoice": Expander.mathchoice,
        "setbox": Expander.setbox,
        "box": Expander.box,
        "ht,dp,wd": Expander.box_dimension,
        "input,include,subfile,usepackage,RequirePackage": Expander.input,
    }.items()
    for name in names.split(",")
}
