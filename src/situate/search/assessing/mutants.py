"""Makes faulty variants of a Python controller, each with one small change to its source."""

import ast
import copy
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from random import Random
from types import CodeType

from situate.base.diagnostic import InputError, Place

_COMPARISONS: dict[type[ast.cmpop], tuple[type[ast.cmpop], ...]] = {
    ast.Lt: (ast.GtE, ast.LtE),
    ast.LtE: (ast.Gt, ast.Lt),
    ast.Gt: (ast.LtE, ast.GtE),
    ast.GtE: (ast.Lt, ast.Gt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
}
_OPERATORS: dict[type[ast.operator], type[ast.operator]] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
}
_CALLS = {"min": "max", "max": "min", "any": "all", "all": "any"}
_QUOTED = 60  # characters of the code in a mutant's name


@dataclass(frozen=True)
class Mutant:
    name: str  # the place and the change
    file: Path
    source: str


def own_modules(entry: Path, root: Path) -> list[Path]:
    """The file, and those below `root` that it imports, directly or not."""
    files = [entry]
    for file in files:  # the list grows as imports are found
        for node in ast.walk(_parse(file)):
            for imported in _imported_files(node, file, root):
                if imported not in files and imported.is_relative_to(root):
                    files.append(imported)
    return files


def _imported_files(node: ast.AST, file: Path, root: Path) -> list[Path]:
    home = root
    if isinstance(node, ast.Import):
        names = [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom) and node.level <= len(file.parents):
        if node.level:  # a relative import
            home = file.parents[node.level - 1]
        # What is imported from a package may be a module itself.
        package = node.module or ""
        names = [package, *(f"{package}.{alias.name}" for alias in node.names)]
    else:
        return []
    found = [module_file(home, name) for name in names]
    return [path for path in found if path]


def module_file(root: Path, name: str) -> Path | None:
    path = root.joinpath(*name.split("."))
    return next(filter(Path.is_file, (path / "__init__.py", Path(f"{path}.py"))), None)


def draw_mutants(files: list[Path], root: Path, name: str, parameters: Collection[str], seed: int) -> Iterator[Mutant]:
    """All mutants of the class `name` and of what it uses, in an order that the seed decides.

    One that compiles to the same code as the original, or as an earlier one, is equivalent to it and is left out.
    """
    trees = {file: _parse(file) for file in files}
    statements = list(chain.from_iterable(tree.body for tree in trees.values()))
    unused = _unused(statements, name)
    sites = []
    for file, tree in trees.items():
        for statement in tree.body:
            if statement in unused:
                continue
            for node in _nodes(statement, parameters):
                sites += [(file, node, changed) for changed in _changes(node)]
    Random(f"{seed} mutants").shuffle(sites)
    seen = {(file, _meaning(compile(tree, "", "exec"))) for file, tree in trees.items()}
    for file, node, changed in sites:
        # A copy whose memo already holds the node takes the change in its place.
        source = ast.unparse(copy.deepcopy(trees[file], {id(node): changed})) + "\n"
        try:
            meaning = file, _meaning(compile(source, "", "exec", dont_inherit=True))
        except SyntaxError:
            continue
        if meaning not in seen:
            seen.add(meaning)
            place = f"{file.relative_to(root).as_posix()}:{node.lineno}:{node.col_offset + 1}"
            yield Mutant(f"{place}: {_wording(node, changed)}", file, source)


def _parse(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes(), file)
    except SyntaxError as error:
        raise InputError.at(Place(str(file), error.lineno or 0, error.offset or 0), error.msg) from error


def _unused(statements: list[ast.stmt], name: str) -> list[ast.ClassDef | ast.FunctionDef]:
    """The definitions that nothing in use names, such as another controller in the same file."""
    left = [one for one in statements if isinstance(one, ast.ClassDef | ast.FunctionDef) and not one.decorator_list]
    newly_used: Sequence[ast.stmt] = [one for one in statements if one not in left]
    names = {name}
    while True:
        for statement in newly_used:
            names.update(_words_in(statement))
        newly_used = [one for one in left if one.name in names]
        if not newly_used:
            return left
        left = [one for one in left if one.name not in names]


def _words_in(statement: ast.stmt) -> Iterator[str]:
    """Names, attributes and strings alike: a definition may be looked up by any of them."""
    for node in ast.walk(statement):
        for _, value in ast.iter_fields(node):
            if isinstance(value, str):
                yield value


def _nodes(node: ast.AST, parameters: Collection[str]) -> Iterator[ast.expr | ast.stmt]:
    """Without what no run reads: annotations, a script's main part, and the defaults that the settings replace."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
        return
    if isinstance(node, ast.expr | ast.stmt):
        yield node
    unread = [getattr(node, "annotation", None), getattr(node, "returns", None)]
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.FunctionDef) and node.name == "__init__":
        defaults = _defaults(node.args).items()
        children = [*(value for name, value in defaults if value and name not in parameters), *node.body]
    for child in children:
        if child not in unread:
            yield from _nodes(child, parameters)


def _defaults(arguments: ast.arguments) -> Mapping[str, ast.expr | None]:
    # Defaults belong to the last of the positional arguments.
    positional = zip(arguments.args[::-1], arguments.defaults[::-1], strict=False)
    named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return {argument.arg: value for argument, value in (*positional, *named)}


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    """What may take the node's place, each with one small fault."""

    def but(**fields: object) -> ast.AST:
        changed = copy.copy(node)
        vars(changed).update(fields)
        return changed

    match node:
        case ast.Compare(ops=operators):
            for index, operator in enumerate(operators):
                for other in _COMPARISONS[type(operator)]:
                    yield but(ops=[*operators[:index], other(), *operators[index + 1 :]])
        case ast.BinOp(op=arithmetic) | ast.AugAssign(op=arithmetic) if type(arithmetic) in _OPERATORS:
            yield but(op=_OPERATORS[type(arithmetic)]())
        case ast.BoolOp(op=connective):
            yield but(op=ast.Or() if isinstance(connective, ast.And) else ast.And())
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            yield operand
        case ast.Call(func=ast.Name(id=name)) if name in _CALLS:
            yield but(func=ast.Name(_CALLS[name]))
        case ast.Constant(value=bool(truth)):
            yield ast.Constant(not truth)
        case ast.Constant(value=int(number) | float(number)):
            tripled = number * 3 if isinstance(number, int) else float(f"{number * 3:.12g}")
            yield ast.Constant(tripled if number else number + 1)
        case ast.If() | ast.IfExp():
            yield but(test=ast.Constant(False))
        case ast.List(elts=[_, *_], ctx=ast.Load()):
            yield but(elts=[])
    # A statement with an effect may also be left out. Without an assignment to a plain name, the code would only crash.
    match node:
        case ast.Assign(targets=[ast.Attribute() | ast.Subscript(), *_]) | ast.AugAssign() | ast.Expr(value=ast.Call()):
            yield ast.Pass()


def _wording(node: ast.AST, changed: ast.AST) -> str:
    """Long texts are cut short, unless that would hide the change."""
    texts = [_quote(node), _quote(changed)]
    old, new = (text if len(text) <= _QUOTED else f"{text[: _QUOTED - 1]}…" for text in texts)
    return f"{old} -> {new}" if old != new else " -> ".join(texts)


def _quote(node: ast.AST) -> str:
    return f"if {ast.unparse(node.test)}" if isinstance(node, ast.If | ast.IfExp) else ast.unparse(node)


def _meaning(code: CodeType) -> object:
    """The code without its line numbers."""
    constants = tuple(_meaning(one) if isinstance(one, CodeType) else repr(one) for one in code.co_consts)
    return code.co_code, code.co_names, code.co_varnames, constants
