"""What a reader sees in a formula: fonts, spacing and bracket sizes are taken away."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from gaussderiv import limits
from gaussderiv.documents.displays import ALIGNMENTS, DISPLAYS
from gaussderiv.documents.standard import symbol_of
from gaussderiv.documents.tokens import Stream, Token, spelled
from gaussderiv.expressions.names import GREEK, plain_name


def _commands(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


_IGNORED = _commands(
    "! , ; : > / displaystyle textstyle scriptstyle scriptscriptstyle limits nolimits nonumber "
    "notag small footnotesize scriptsize normalsize large Large tiny relax par xspace mathopen "
    "mathclose mathbin mathrel mathord mathinner middle bf it sf boldmath strut mathstrut "
    "nulldelimiterspace allowbreak displaybreak qedhere hfill protect null thinspace enspace "
    "negthinspace checkmark quad@ big Big bigg Bigg bigl Bigl biggl Biggl bigr Bigr biggr Biggr "
    "bigm Bigm biggm left right space medspace thickspace enskip nobreak mathpunct huge Huge "
    "LARGE pagebreak nolinebreak tt"
) | {" ", "\\ "}
_SPACES = ("\\ ", r"\;", r"\:")
_KERNS = _commands("kern mkern hskip mskip")
_LENGTH = re.compile(r"[-+ ]*[0-9.]+ ?(pt|ex|em|mm|cm|in|mu)")
_DROPS_ARGUMENT = _commands(
    "label color phantom hphantom vphantom vspace mspace footnote noalign intertext shortintertext"
)
_TRANSPARENT = _commands(
    "mathbf bm boldsymbol vec pmb bold mathbfit symbf symbfit bs boxed ensuremath mathop smash "
    "lefteqn mathclap shoveleft shoveright displaylines eqalign Aboxed mathnormal overrightarrow "
    "underline cancel bcancel"
)
_KEEPS_SECOND = _commands(
    "class style cssId textcolor colorbox overset underset stackrel href cancelto raisebox scalebox"
)
_UPRIGHT = _commands(
    "mathrm mathsf mathit mathtt operatorname text textrm textbf textit textsf textnormal "
    "textup textsc texttt mbox hbox operatornamewithlimits"
)
_REMARKS = _commands("tag llap rlap eqref ref textcircled")
_ACCENTS = {
    r"\hat": "hat", r"\widehat": "hat", r"\bar": "bar", r"\overline": "bar", r"\tilde": "tilde",
    r"\widetilde": "tilde", r"\mathcal": "cal", r"\mathscr": "cal", r"\cal": "cal",
    r"\mathbb": "bb", r"\Bbb": "bb", r"\mathds": "bb", r"\mathbbm": "bb",
}  # fmt: skip
_OTHER_ACCENTS = _commands("dot ddot check breve")
_WORDS = _commands(
    "exp log ln det sin cos tan arcsin arccos arctan sinh cosh tanh max min tr Tr trace diag arg "
    "sup inf lim liminf limsup Pr dim ker deg gcd cot sec csc coth lg"
)
_MATRICES = {
    "pmatrix": "()", "bmatrix": "()", "Bmatrix": "()",
    "vmatrix": "||", "matrix": "", "smallmatrix": "",
    "array": "", "psmallmatrix": "()", "bsmallmatrix": "()",
}  # fmt: skip
_SYNONYMS = {
    spelling: meaning
    for meaning, spellings in {
        "(": r"\{ \lbrace （ \lfloor \lceil", ")": r"\} \rbrace ） \rfloor \rceil",
        "[": r"\lbrack", "]": r"\rbrack",
        "|": r"\vert \lvert \rvert", "‖": r"\| \Vert \lVert \rVert \parallel ∥", "∣": r"\mid",
        "⟨": r"\langle", "⟩": r"\rangle", "*": r"\ast \star ∗",
        "·": r"\cdot \centerdot ⋅", "×": r"\times", "∘": r"\circ \odot ⊙",
        "⊗": r"\otimes", "-": "− –", "⊤": r"\top \intercal ᵀ", "'": r"\prime ’ ′", "∂": r"\partial",
        "∇": r"\nabla", "∑": r"\sum", "∏": r"\prod", "∫": r"\int \intop",
        "∞": r"\infty", "∝": r"\propto",
        ":=": r"\triangleq \equiv \coloneqq \coloneq \doteq \eqqcolon ≡ ≔ ≜",
        "∼": r"\sim", "∵": r"\because",
        "∴": r"\therefore", "⇒": r"\Rightarrow \implies \Longrightarrow \iff \Leftrightarrow "
        r"\Longleftrightarrow \rightarrow \to \longrightarrow ⇔ →",
        "≠": r"\approx \simeq \neq \ne \le \leq \ge \geq \leqq \geqq \in \ll \gg "
        r"\gt \lt \leqslant \geqslant \notin \subset \subseteq \lesssim \gtrsim "
        r"\succ \succeq \prec \preceq \leftarrow \gets \mapsto \cong < > ≈ ≤ ≥ ∈",
        ",": "， 、", ".": "． 。", ":": r"\colon", "=": "＝", "∀": r"\forall",
        "†": r"\dagger \dag", "⊥": r"\perp \bot", "±": r"\pm", "∓": r"\mp",
    }.items()
    for spelling in spellings.split()
}  # fmt: skip


@dataclass(frozen=True)
class Item:
    """`kind` is letter, word, digit, sign, remark, directive, gap, tab, row or unknown;
    or, with `parts`: group, frac, sqrt, ^, _, at (the bar of f|_{x=a}) or matrix (whose parts
    are rows of groups). The `accents` of an = are what stands over it."""

    kind: str
    text: str
    token: Token
    parts: tuple[Items, ...] = ()
    accents: tuple[str, ...] = ()
    is_upright: bool = False
    is_bold: bool = False


Items: TypeAlias = tuple[Item, ...]


def spelling(items: Iterable[Item]) -> str:
    """The same for two pieces that look the same but for fonts and spacing."""
    return "".join(
        ("|" if item.text in ("∣", ";") else item.text)
        + "".join(item.accents)
        + "".join(f"{{{spelling(p)}}}" for p in item.parts)
        for item in items
        if item.kind not in ("gap", "tab")
    )


def macros_in(items: Sequence[Item]) -> list[str]:
    """The commands that neither the document nor LaTeX defines."""
    own = [i.text for i in items if i.kind == "unknown" and re.fullmatch(r"\\[A-Za-z]+", i.text)]
    inner = [name for item in items for part in item.parts for name in macros_in(part)]
    return [name for name in own if "dots" not in name and symbol_of(name) is None] + inner


def letters_in(items: Sequence[Item]) -> set[str]:
    found = {item.text for item in items if item.kind in ("letter", "word")}
    return found.union(*(letters_in(part) for item in items for part in item.parts))


def _split(items: Iterable[Item], kind: str) -> list[Items]:
    parts: list[list[Item]] = [[]]
    for item in items:
        parts.append([]) if item.kind == kind else parts[-1].append(item)
    return [tuple(part) for part in parts]


def _is_prose(character: str) -> bool:
    return character > "\u2e7f" or character in "※"


class _Reader:
    def __init__(self, tokens: Iterable[Token], depth: int) -> None:
        limits.require(depth, limits.NESTING, "the nesting of braces")
        self.stream, self.depth = Stream(tokens), depth
        self.items: list[Item] = []
        self.marks: tuple[str, ...] = ()  # for the next =

    def inner(self, tokens: Iterable[Token]) -> Items:
        return _Reader(tokens, self.depth + 1).read()

    def argument(self) -> Items:
        """As TeX reads `^\\mathrm{T}`: a command takes its own argument along."""
        is_command = self.stream.peek() in _TRANSPARENT | _UPRIGHT | {*_ACCENTS, r"\frac"}
        if not is_command:
            return self.inner(self.stream.argument())
        reader = _Reader([], self.depth + 1)
        reader.stream = self.stream
        reader.one(self.stream.waiting.pop())
        return tuple(reader.items)

    def read(self) -> Items:
        while self.stream.waiting:
            token = self.stream.waiting.pop()
            if token.text in (r"\over", r"\choose"):
                kind, text = ("frac", "/") if token.text == r"\over" else ("unknown", r"\binom")
                parts = tuple(self.items), self.inner(self.stream.waiting[::-1])
                return (Item(kind, text, token, parts),)
            self.one(token)
        return tuple(self.items)

    def add(self, kind: str, text: str, token: Token, *parts: Items) -> None:
        self.items.append(Item(kind, text, token, parts))

    def one(self, token: Token) -> None:
        text = token.text.replace(r"\_", "_")  # Markdown's escape, left in a formula
        if text in _SPACES and self.stream.peek() in _SPACES:
            self.add("gap", text, token)
        elif text in _IGNORED:
            if text in (r"\left", r"\right") or text.lower().startswith(r"\big"):
                self.stream.accept(".")
                if re.match(
                    r"\\\{\s*\\begin (align|array|gather|split)",
                    spelled(self.stream.waiting[:-4:-1]),
                ):
                    self.stream.argument()  # the brace before a system of equations
                if self.stream.peek() in ("<", ">"):
                    self.add("sign", "⟨" if self.stream.waiting.pop().text == "<" else "⟩", token)
        elif text == "{":
            self.braced(token)
        elif text in ("^", "_"):
            self.script(text, token)
        elif text in ("&", "~", r"\quad", r"\qquad", "\u3000"):
            self.add("tab" if text == "&" else "gap", text, token)
        elif text in ("\\\\", r"\cr", r"\newline"):
            self.row_end(token)
        elif text.startswith("%"):
            self.add("directive", text[1:], token)
        elif text.startswith("\\") and text not in _SYNONYMS:
            self.command(token)
        else:
            self.items += [Item("word", text[2:], token)] * (text in (r"\lfloor", r"\lceil"))
            self.character(_SYNONYMS.get(text, text), token)

    def script(self, kind: str, token: Token) -> None:
        script = self.argument()
        while kind == "^" and script[1:] and script[0].text == "'":
            self.items.append(script[0])
            script = script[1:]
        if spelling(self.items[-1:]) == "|" and any(item.text == "=" for item in script):
            self.items[-1] = Item("at", "|", token, (script,))
        elif spelling([*self.items[-1:], *script]) == "''":
            self.items += script
        elif script:
            self.add(kind, kind, token, script)

    def braced(self, token: Token) -> None:
        inside = self.inner(self.stream.until("}"))
        if not inside and self.stream.peek() == "^":
            inside = (Item("^", "^", self.stream.waiting.pop(), (self.argument(),)),)
        if spelling(inside) == "," and self.stream.peek().isdigit():  # the decimal comma of 0{,}5
            inside = (replace(inside[0], text="."),)
        if spelling(inside[:1]) == "^{t}":  # {}^t A is the transpose of A
            inside = (Item("sign", "ᵗ", token), *inside[1:])
        follows_function = bool(self.items) and self.items[-1].kind == "word" and len(inside) > 1
        self.add("group", "", token, inside) if follows_function else self.items.extend(inside)

    def ahead(self) -> str:
        return "".join(token.text for token in self.stream.waiting[:-16:-1])

    def row_end(self, token: Token) -> None:
        self.stream.accept("*")
        if re.match(rf" ?\[{_LENGTH.pattern} ?\]", self.ahead()):
            self.stream.optional()
        self.add("row", "", token)

    def character(self, text: str, token: Token) -> None:
        last = self.items[-1] if self.items else None
        if text.isspace() or text in "\u200b\ufeff$":
            return
        if last and (last.text, text) in ((":", "="), ("=", ":")) and last.kind == "sign":
            self.items[-1] = replace(last, text=":=", token=token if text == "=" else last.token)
        elif text == "=" and last and last.text == r"\not":
            self.items[-1] = Item("sign", "≠", token)
        elif text == "=":
            self.items.append(Item("sign", text, token, accents=self.marks))
            self.marks = ()
        elif text in ".·" and spelling(self.items[-2:]) == 2 * text:
            self.items[-2:] = [Item("unknown", r"\ldots", token)]
        elif text.isascii() and text.isdigit():
            self.add("digit", text, token)
        elif (text.isascii() and text.isalpha()) or plain_name(text) in GREEK:
            self.add("letter", plain_name(text), token)
        elif (font := unicodedata.name(text[0], "")).startswith("MATHEMATICAL") and text.isalnum():
            self.character(unicodedata.normalize("NFKC", text), token)
            accents = ("cal",) * ("SCRIPT" in font) + ("bb",) * ("DOUBLE-STRUCK" in font)
            self.items[-1] = replace(self.items[-1], accents=accents, is_bold="BOLD" in font)
        elif _is_prose(text):
            self.add("remark", text, token)
        else:
            self.add("sign", text, token)

    def command(self, token: Token) -> None:
        text = token.text
        name = text[1:].removeprefix("var")
        name = name[2:] if name[:2].lower() == "up" and name[2:] in GREEK else name
        if name in GREEK or text == r"\ell":
            self.add("letter", name, token)
        elif text in _WORDS:
            self.add("word", name, token)
        elif text in _TRANSPARENT:
            is_bold = "b" in text[:6] or text == r"\vec"
            inside = self.argument()
            self.items += (
                inside if "boxed" in text else [replace(i, is_bold=is_bold) for i in inside]
            )
        elif text in _KEEPS_SECOND:
            above, kept = self.stream.argument(), self.argument()
            mark = spelled(above)
            if text == r"\underset" and re.fullmatch(
                "(arg)?(max|min)|lim|sup|inf|∑|∏", spelling(kept)
            ):
                kept = (*kept, Item("_", "_", token, (self.inner(above),)))
            elif spelling(kept) == "=" and re.search("def|triangle|Delta", mark):
                kept = (replace(kept[0], text=":="),)
            elif spelling(kept) == "=" and text.endswith(("set", "rel")):
                kept = (replace(kept[0], accents=(*self.marks, mark)),)
            self.marks += ("=",) * (text == r"\cancelto")
            self.items += kept
        elif text in _KERNS and (length := _LENGTH.match(self.ahead())):
            del self.stream.waiting[-length.end() :]
        elif text in _KERNS:  # by a named length
            self.stream.accept("-")
            self.stream.argument()
        elif text in _DROPS_ARGUMENT or text == r"\hspace":
            self.stream.accept("*")
            self.stream.argument()
            self.items += [Item("gap", "", token)] * (text == r"\hspace")
        elif text in (r"\underbrace", r"\overbrace"):
            self.items += self.argument()
            if self.stream.accept("_") or self.stream.accept("^"):
                self.marks += ("=",) * bool(re.fullmatch(r"=?\d|=?I", spelling(self.argument())))
        elif text in _UPRIGHT or text in _REMARKS or text == r"\rm":
            self.upright(token)
        elif text in _ACCENTS:
            first, *rest = self.argument() or (Item("unknown", text, token),)
            is_one = first.kind in ("letter", "digit") and all(item.kind in "^_" for item in rest)
            accented = replace(first, accents=(*first.accents, _ACCENTS[text]))
            is_font = _ACCENTS[text] in ("cal", "bb") and spelling(rest[:1]) in ("(", "[")
            whole = Item("unknown", f"{text} over a formula", token, ((first, *rest),))
            self.items += [accented, *rest] if is_one or is_font else [whole]
        elif text in (r"\frac", r"\dfrac", r"\tfrac", r"\cfrac", r"\nicefrac", r"\sfrac"):
            self.add("frac", "/", token, self.argument(), self.argument())
        elif text in (r"\pdv", r"\dv"):
            d, given = Item("sign", "∂", token), self.argument()
            top, bottom = (given, self.argument()) if self.stream.peek() == "{" else ((), given)
            self.add("frac", "/", token, (d, *top), (d, *bottom))
        elif text in (r"\eqno", r"\leqno"):
            self.stream.waiting.clear()
        elif text == r"\sqrt":
            self.root(token)
        elif text[1:] in _MATRICES:
            self.matrix(token, text[1:], self.stream.argument())
        elif text.startswith((r"\begin ", r"\end ")):
            self.environment(token)
        elif (
            len(symbol := symbol_of(text) or "") == 1
            and not symbol.isalpha()
            and "dots" not in text
        ):
            self.add("sign", text, token)
        else:
            arguments = [self.argument()] if text in _OTHER_ACCENTS else []
            most = 0 if "dots" in text or arguments else 2
            while self.stream.peek() == "{" and len(arguments) < most:
                arguments.append(self.argument())
            self.add("unknown", text, token, *arguments)

    def root(self, token: Token) -> None:
        degree = self.stream.optional()
        if degree is None:
            self.add("sqrt", token.text, token, self.argument())
            return
        power = Item("frac", "/", token, ((Item("digit", "1", token),), self.inner(degree)))
        self.add("group", "", token, self.argument())
        self.add("^", "^", token, (power,))

    def upright(self, token: Token) -> None:
        is_starred = self.stream.accept("*")
        if token.text == r"\rm":
            tokens, self.stream.waiting = self.stream.waiting[::-1], []
        else:
            tokens = self.stream.argument()
        words = spelled(
            t for t in tokens if t.text not in _IGNORED | _UPRIGHT | {"{", "}"} or t.text == " "
        )
        is_text = "text" in token.text or "box" in token.text
        is_padded = (
            is_text
            and bool(tokens)
            and " " in (tokens[0].text, tokens[-1].text)
            and not words.startswith("const")
        )
        if token.text in _REMARKS or (is_starred and token.text == r"\tag"):
            self.items += [Item("gap", "", token), Item("remark", "", token)]
        elif re.fullmatch(r"\$[^$]+\$", words):
            is_bold = r"\boldmath" in spelled(tokens)
            self.items += [replace(i, is_bold=i.is_bold or is_bold) for i in self.inner(tokens)]
        elif (
            re.fullmatch(r"[A-Za-z]{2,}\.?|a(rc)?tan2", words)
            and not is_padded
            and token.text != r"\mathsf"
        ):
            self.add("word", words.rstrip("."), token)
        elif is_text and (words[1:] or _is_prose(words or " ")) and words not in ("-T", "-1"):
            self.items += [Item("gap", "", token)] * is_padded + [Item("remark", words, token)]
        else:
            self.items += [replace(item, is_upright=True) for item in self.inner(tokens)]

    def environment(self, token: Token) -> None:
        command, _, name = token.text.partition(" ")
        if command == r"\begin" and name in ("array", "alignat", "alignedat", "IEEEeqnarray"):
            self.stream.optional()
            self.stream.argument()
        if name in DISPLAYS | ALIGNMENTS or command == r"\end":
            return
        tokens, depth = [], 1
        while self.stream.waiting:
            inner = self.stream.waiting.pop()
            depth += (inner.text == token.text) - (inner.text == rf"\end {name}")
            if not depth:
                break
            tokens.append(inner)
        is_system = name == "array" or (name.endswith("cases") and not self.items)
        if is_system and any(t.text == "=" for t in tokens):
            self.items += self.inner(tokens)  # used to align equations
        elif name in _MATRICES:
            self.matrix(token, name, tokens)
        else:
            self.add("unknown", f"the environment {name}", token, self.inner(tokens))

    def matrix(self, token: Token, name: str, tokens: Sequence[Token]) -> None:
        inside = self.inner(t for t in tokens if t.text != r"\hline")
        content = [item for item in inside if item.token.text != r"\tag"]
        content = content[:-1] if spelling(content[-1:]) in (".", ",") else content
        rows = [row for row in _split(content, "row") if row]
        cells = [
            tuple(Item("group", "", token, (cell,)) for cell in _split(row, "tab")) for row in rows
        ]
        fence = [Item("sign", sign, token) for sign in _MATRICES[name]]
        self.items += [*fence[:1], Item("matrix", "matrix", token, tuple(cells)), *fence[1:]]


def loose_signs(tokens: Sequence[Token]) -> list[Token]:
    """The equals signs that are in no subscript, text or label."""
    stream, found = Stream(tokens), []
    while stream.waiting:
        token = stream.waiting.pop()
        if token.text in ("^", "_") or token.text in _UPRIGHT | _REMARKS | _DROPS_ARGUMENT:
            stream.argument()
        found += [token] * (token.text == "=")
    return found


def read_items(tokens: Iterable[Token]) -> Items:
    return _Reader(tokens, 0).read()
