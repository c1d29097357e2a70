"""Reads declarations, and writes them again."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import Any

from gaussderiv import expressions as ex
from gaussderiv import limits
from gaussderiv.errors import InputError
from gaussderiv.expressions import Expr
from gaussderiv.expressions.names import plain_name
from gaussderiv.expressions.printing.text import to_text
from gaussderiv.syntax.inference import elaborate
from gaussderiv.syntax.parser import TreeBuilder, parse, read_number
from gaussderiv.syntax.reader import pointing_into, require_declared
from gaussderiv.syntax.scope import Scope
from gaussderiv.syntax.tree import Apply, with_role

# How many sizes each kind takes.
_KINDS = {
    "scalar": (0,),
    **dict.fromkeys(ex.ENTRY_STRUCTURES, (0, 1, 2)),
    "probabilities": (1,),
    "label": (1,),
    "vector": (1,),
    "matrix": (2,),
    **dict.fromkeys(ex.SQUARE_STRUCTURES, (1,)),
    "size": (0,),
    "index": (0,),
}


def read_declarations(text: str, scope: Scope) -> list[Expr]:
    """Adds the declarations to the scope, and returns what they declare or mention, in order."""
    declared: list[Expr] = []
    with pointing_into(text):
        for statement in parse(text, "declarations", scope).children:
            if statement is None:
                continue
            reader = _Statement(text, scope)
            try:
                declared += getattr(reader, statement.data)(*statement.children)
            except InputError as error:
                error.at = reader.at if error.at is None else error.at
                raise
    return declared


class _Statement:
    def __init__(self, text: str, scope: Scope) -> None:
        self.scope, self.trees, self.at = scope, TreeBuilder(text, scope), 0

    def name(self, token: Any) -> str:
        self.at = token.start_pos
        if token.type == "NUMBER":
            raise InputError(f"{token} is not a name")
        return plain_name(token)

    def known(self, token: Any) -> Expr:
        value = self.scope.lookup(self.name(token))
        if value is None:
            raise InputError(f"{token} is not declared; give it a kind, as in {token}: vector(n)")
        return value

    def mention(self, *items: Any) -> list[Expr]:
        return [self.known(item.children[0]) for item in items]

    def formula(self, parsed: Any) -> Expr:
        return require_declared(Apply(ex.as_expr, (self.trees.build(parsed),), 0), self.scope)

    def parameters(self, name: str, tokens: Iterable[Any]) -> tuple[Expr, ...]:
        known = tuple(self.known(token) for token in tokens if token)
        if not all(isinstance(p, ex.Symbol) and not p.parameters for p in known) or len(
            {*known}
        ) < len(known):
            raise InputError(f"the arguments of {name} must be different plain symbols")
        return known

    def define(self, token: Any, value: Expr) -> list[Expr]:
        named = ex.Named(self.name(token), value)
        self.scope.names[named.name] = named
        return [named]

    def definition(self, head: Any, _: Any, formula: Any) -> list[Expr]:
        token, *tokens = head.children
        parameters = self.parameters(token, tokens)
        (named,) = self.define(token, self.formula(formula))
        self.scope.arguments.update({named: parameters} if parameters else {})
        return [named]

    def by_entries(self, token: Any, *children: Any) -> list[Expr]:
        """K[i, j] = term. Each index runs over the size that it picks from."""
        indices = [ex.Index(self.name(index)) for index in children[:-2]]
        outer, self.scope.names = self.scope.names, self.scope.names | {i.name: i for i in indices}
        try:
            term = self.formula(children[-1])
        finally:
            self.scope.names = outer
        bounds = [ex.index_bounds(term, index) for index in indices]
        if indices[2:] or not all(bounds):
            raise InputError(
                f"{token} takes one or two indices, and each must pick from something; "
                "or else write entries(term, i, m, j, n)"
            )
        ranges = [
            part for index, own in zip(indices, bounds, strict=True) for part in (index, own[0])
        ]
        return self.define(token, ex.FUNCTIONS["entries"](term, *ranges))

    def size(self, parsed: Any) -> Expr:
        tree = with_role(self.trees.build(parsed), "size")
        size: Expr = elaborate(Apply(ex.as_size, (tree,), self.at), self.scope).value
        self.scope.names.update({s.name: s for s in size.free if isinstance(s, ex.Size)})
        return size

    def typed(self, *children: Any) -> list[Expr]:
        *items, kind = children
        token, arguments, count, second = kind.children
        arguments = arguments.children if arguments else []
        self.at = token.start_pos
        if token == "split":
            return self.split(items, arguments)
        if token not in _KINDS:
            near = difflib.get_close_matches(token.lower(), [*_KINDS, "split"], n=1)
            advice = f"did you mean {near[0]}?" if near else f"use one of {', '.join(_KINDS)}"
            raise InputError(f"unknown kind {token}; {advice}")
        if len(arguments) not in _KINDS[token]:
            example = ", ".join(["m", "n"][2 - _KINDS[token][0] :])
            raise InputError(f"write {token}({example})" if example else f"{token} takes no size")
        sizes = [self.size(argument) for argument in arguments]
        if second is not None:  # scalars along two axes are the entries of a matrix
            if sizes or token not in ("scalar", *ex.ENTRY_STRUCTURES):
                raise InputError(
                    "a family with two axes is one of scalars, as in positive[N, K]; list other "
                    "members along one axis, each with its group, as in g: label(G)[N]"
                )
            sizes, count = [self.size(count), self.size(second)], None
        members = self.size(count) if count is not None else None
        return [self.declare(str(token), sizes, members, *item.children) for item in items]

    def declare(
        self, kind: str, sizes: list[Expr], count: Expr | None, token: Any, *parameters: Any
    ) -> Expr:
        arguments = self.parameters(token, parameters)
        name = self.name(token)
        value: Expr
        if kind in ("size", "index"):
            value = ex.Size(name) if kind == "size" else ex.Index(name)
        else:
            if any(size.free & {ex.Size(name)} for size in (*sizes, count or ex.ONE)):
                raise InputError(f"{name} cannot be both a symbol and its own size")
            if count and arguments:
                raise InputError(f"{name} cannot be both a family and a function")
            shape = sizes * 2 if kind in ex.SQUARE_STRUCTURES else [*sizes, ex.ONE, ex.ONE][:2]
            structure = "general" if kind in ("scalar", "vector", "matrix") else kind
            value = ex.Symbol(name, structure, *shape, *arguments)
            value = ex.Label(name, kind, ex.ONE, ex.ONE, *sizes) if kind == "label" else value
            value = ex.Family(value, count) if count else value
        self.scope.names[name] = value
        return value

    def split(self, items: list[Any], arguments: list[Any]) -> list[Expr]:
        bare = [a.children[0] for a in arguments if a.data in ("name", "number")]
        labels = tuple(map(plain_name, bare))
        if len(set(labels)) != len(arguments) or len(labels) < 2 or not "".join(labels).isalnum():
            raise InputError("a split needs two or more different labels, as in split(a, b)")
        limits.require(len(labels), 12, "the number of blocks in a split")
        for item in items:
            token = item.children[0]
            whole = read_number(token) if token.type == "NUMBER" else self.scope.lookup(token)
            whole = (
                self.scope.names.setdefault(token, ex.Size(str(token))) if whole is None else whole
            )
            ex.part(labels, 0, ex.as_size(whole))
            self.scope.splits[whole] = labels
        return []


def kind_of(value: Expr) -> str:
    """What follows the colon in the value's declaration."""
    if isinstance(value, ex.Family):
        return f"{kind_of(value.operand)}[{value.count}]"
    if not isinstance(value, ex.Symbol):
        return "size" if isinstance(value, ex.Size) else "index"
    if count := ex.outcomes_of(value):
        return f"label({count})"
    if value.structure in ex.SQUARE_STRUCTURES:
        return f"{value.structure}({value.rows})"
    sizes = () if value.is_scalar else value.shape[:1] if value.is_column else value.shape
    kind = (
        ("scalar", "vector", "matrix")[len(sizes)]
        if value.structure == "general"
        else value.structure
    )
    return f"{kind}({', '.join(map(str, sizes))})" if sizes else kind


def write_assumed(symbols: Iterable[Expr]) -> str:
    """The declarations that were inferred for undeclared symbols, on one line."""
    return "; ".join(write_declarations(Scope({symbol.name: symbol for symbol in symbols})))


def write_declarations(scope: Scope) -> list[str]:
    """Statements that build the scope again."""
    statements = [f"{size}: split({', '.join(labels)})" for size, labels in scope.splits.items()]
    shaped = {
        s
        for v in scope.names.values()
        if not isinstance(v, ex.Named)
        for a in v.args
        for s in a.free
    }
    previous = ""
    for name, value in scope.names.items():
        if isinstance(value, ex.Named):
            statements.append(f"{name} = {to_text(value.operand)}")
            previous = ""
        elif not isinstance(value, ex.Index) and not (
            isinstance(value, ex.Size) and value in shaped
        ):
            parameters = value.parameters if isinstance(value, ex.Symbol) else ()
            head = f"{name}({', '.join(map(str, parameters))})" if parameters else name
            if kind_of(value) == previous and not parameters:
                head = f"{statements.pop().partition(':')[0]}, {head}"
            previous = kind_of(value)
            statements.append(f"{head}: {previous}")
    return statements
