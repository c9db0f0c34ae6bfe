"""Analyses a project's `.scn` texts together, saved or not, and reports the first error of every declaration.

An error ends the check of its own declaration only. What builds on a faulty declaration is not checked either, since
its errors would only repeat the first. There is a specification only if there is no error at all.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TypeVar

from situate.base.diagnostic import Diagnostic, InputError
from situate.base.text import read_text
from situate.language import declarations as check
from situate.language.criteria import check_criterion
from situate.language.events import check_perception
from situate.language.fragments import Checker
from situate.language.parser import ERROR_LIMIT, SIZE_LIMIT, Parsed, parse_declarations
from situate.language.shapes import check_shape, inherit_shapes
from situate.language.symbols import DeclaredSymbol, SymbolTable
from situate.language.syntax import Syntax
from situate.language.vocabulary import ProjectVocabulary
from situate.model.metamodel import Constraint, Metamodel
from situate.model.specification import Specification

T = TypeVar("T")


@dataclass(frozen=True)
class Analysis:
    symbols: SymbolTable  # of all declarations that could be parsed, the faulty ones too
    errors: tuple[Diagnostic, ...]  # in the order of their places
    specification: Specification | None  # it has the warnings

    def checked(self) -> Specification:
        """The specification, or an InputError with all errors."""
        if self.specification is None:
            raise InputError(*self.errors)
        return self.specification


def load_specification(metamodel: Metamodel, files: Iterable[Path]) -> Specification:
    texts, unreadable = {}, list[Diagnostic]()
    for file in files:
        try:
            texts[str(file)] = read_text(file, SIZE_LIMIT)
        except InputError as error:
            unreadable += error.diagnostics
    if unreadable:  # what they declare is not known, so the others cannot be checked
        raise InputError(*unreadable)
    return analyse(metamodel, texts).checked()


def analyse(metamodel: Metamodel, texts: Mapping[str, str]) -> Analysis:
    """`texts` are by the names of their files, which need not exist. Bad input raises nothing."""
    return analyse_parsed(metamodel, [parse_declarations(text, file) for file, text in texts.items()])


def analyse_parsed(metamodel: Metamodel, texts: Sequence[Parsed]) -> Analysis:
    """Like `analyse`, for a caller that keeps the trees of the texts that have not changed."""
    analyser = _Analyser(metamodel)
    analyser.declare(texts)
    specification = analyser.specify()
    errors = sorted(analyser.errors, key=lambda error: (error.place.file, error.place.line, error.place.column))
    return Analysis(analyser.symbols, tuple(errors[:ERROR_LIMIT]), None if errors else specification)


class _Analyser:
    def __init__(self, metamodel: Metamodel) -> None:
        self.symbols = SymbolTable()
        self.errors: dict[Diagnostic, None] = {}  # a faulty definition raises its one error for each of its users
        self._metamodel = metamodel
        self._vocabulary = ProjectVocabulary(metamodel, self.symbols)

    def declare(self, texts: Sequence[Parsed]) -> None:
        for parsed in texts:
            self.errors.update(dict.fromkeys(parsed.errors))
            for node in parsed.declarations:
                with self._noting_errors():
                    self.symbols.declare(DeclaredSymbol(check.name_of(self._vocabulary, node), node))
        skipped = chain.from_iterable(parsed.skipped for parsed in texts)
        self.symbols.block_users(name.name for name in skipped)

    def specify(self) -> Specification:
        """What the declarations without an error state. Each namespace is checked after those that it builds on."""
        vocabulary, symbols = self._vocabulary, self.symbols
        self._check_foundation("unit", vocabulary.declare_unit)
        self._check_foundation("message", vocabulary.declare_signal)
        shapes = self._check("shape", lambda node: (check_shape(node), node))
        vocabulary.shapes = inherit_shapes(self._metamodel, shapes, vocabulary.warnings)

        checker = Checker(vocabulary, symbols.declarations("relation"), symbols.declarations("context"))
        base = self._check_foundation("base", lambda node: check.setting(checker, node)).get("")
        specification = Specification(
            metamodel=self._metamodel,
            shapes=vocabulary.shapes,
            units=dict(sorted(vocabulary.units.items())),
            constraints=self._constraints(checker),
            relations=self._check("relation", lambda node: check.relation(checker, node)),
            signals=dict(sorted(vocabulary.signals.items())),
            contexts=self._check("context", lambda node: check.setting(checker, node)),
            requirements=self._check("requirement", lambda node: check.requirement(checker, node)),
            criteria=self._check("criterion", lambda node: check_criterion(checker, node, check.heading(node))),
            objectives=self._check("objective", lambda node: check.objective(checker, node)),
            perceptions=tuple(self._check("perception", lambda node: check_perception(checker, node)).values()),
            subject=self._check("subject", vocabulary.class_at).get(""),
            base=base,
            tests=self._check("test", lambda node: check.setting(checker, node, base)),
        )
        return replace(specification, warnings=tuple(dict.fromkeys(vocabulary.warnings)))

    def _constraints(self, checker: Checker) -> dict[str, Constraint]:
        """The project's own and the ontology's."""
        constraints = self._check("constraint", lambda node: check.constraint(checker, node))
        for constraint in self._metamodel.constraints:
            with self._noting_errors():
                if constraint.name in constraints:
                    place = constraints[constraint.name].place
                    raise InputError.at(place, f"the ontology has a constraint named '{constraint.name}' already")
                condition = checker.inliner.of_ontology(constraint.condition, {})
                constraints[constraint.name] = replace(constraint, condition=condition)
        return dict(sorted(constraints.items()))

    def _check(self, namespace: str, check_one: Callable[[Syntax], T]) -> dict[str, T]:
        """What `check_one` makes of each declaration that has no error."""
        checked = {}
        for name, node in self.symbols.declarations(namespace).items():
            if len(self.errors) >= ERROR_LIMIT:
                break
            with self._noting_errors():
                try:
                    checked[name] = check_one(node)
                except RecursionError:
                    raise node.error("with its definitions filled in, this is nested too deeply") from None
        return checked

    def _check_foundation(self, namespace: str, check_one: Callable[[Syntax], T]) -> dict[str, T]:
        """Like `_check`, for declarations that others build on. Relations and contexts pass on their own errors."""
        checked = self._check(namespace, check_one)
        faulty = [name for name in self.symbols.declarations(namespace) if name not in checked]
        # The users of `unit Robot.speed` mention `speed`, and the base scene goes by its keyword.
        self.symbols.block_users(name.rpartition(".")[2] or namespace for name in faulty)
        return checked

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.errors.update(dict.fromkeys(error.diagnostics))
