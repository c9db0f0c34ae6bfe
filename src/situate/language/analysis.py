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

from situate.base.diagnostic import Diagnostic, InputError, warning
from situate.base.text import read_text
from situate.language import declarations as check
from situate.language.criteria import check_criterion
from situate.language.events import check_behaviour, check_perception
from situate.language.expansion import Expander
from situate.language.faults import check_tolerated
from situate.language.fragments import Checker
from situate.language.parser import ERROR_LIMIT, SIZE_LIMIT, Parsed, parse_declarations
from situate.language.shapes import check_shape, check_state_shape, inherit_shapes, inherit_state_shapes
from situate.language.sites import check_site, declare_site_objects, site_as_setting, with_site
from situate.language.symbols import DeclaredSymbol, SymbolTable
from situate.language.syntax import Syntax
from situate.language.vocabulary import ProjectVocabulary
from situate.model.metamodel import Constraint, Metamodel
from situate.model.specification import Setting, Specification
from situate.semantics.influence import robots_own_demand, robots_part

T = TypeVar("T")


@dataclass(frozen=True)
class Analysis:
    symbols: SymbolTable  # of all declarations that could be parsed, the faulty ones too
    errors: tuple[Diagnostic, ...]  # in the order of their places
    partial: Specification  # what the declarations without an error state, and the warnings; only for showing
    checker: Checker  # it knows the types of attributes and constants

    @property
    def specification(self) -> Specification | None:
        return None if self.errors else self.partial

    @property
    def problems(self) -> tuple[Diagnostic, ...]:
        return *self.errors, *self.partial.warnings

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
    checker = analyser.prepare_checker()
    specification = analyser.specify(checker)
    errors = sorted(analyser.errors, key=lambda error: (error.place.file, error.place.line, error.place.column))
    return Analysis(analyser.symbols, tuple(errors[:ERROR_LIMIT]), specification, checker)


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

    def specify(self, checker: Checker) -> Specification:
        """What the declarations without an error state. Each namespace is checked after those that it builds on."""
        vocabulary = self._vocabulary
        site = self._check_foundation("site", lambda node: check_site(checker, node)).get("")
        floor = site_as_setting(site, vocabulary.shapes) if site else None
        base = self._check_foundation("base", lambda node: check.setting(checker, node, floor)).get("", floor)
        settings = self._check("context", lambda node: self._context_or_mission(checker, node, base))
        state_shapes = self._check("state_shape", lambda node: (node.place, check_state_shape(checker, node)))
        in_written_order = sorted(state_shapes.values(), key=lambda one: (one[0].file, one[0].line, one[0].column))
        blocks = self._check("tolerate", lambda node: check_tolerated(checker, node))
        tolerated = dict(chain.from_iterable(blocks.values()))
        specification = Specification(
            metamodel=with_site(vocabulary.metamodel, site) if site else self._metamodel,
            shapes=vocabulary.shapes,
            state_shapes=inherit_state_shapes(self._metamodel, [shape for _, shape in in_written_order]),
            units=dict(sorted(vocabulary.units.items())),
            outputs=tuple(sorted(set(vocabulary.outputs))),
            constraints=self._constraints(checker),
            relations=self._check("relation", lambda node: check.relation(checker, node)),
            signals=dict(sorted(vocabulary.signals.items())),
            contexts={name: one for name, one in settings.items() if not one.assignments},
            missions={name: one for name, one in settings.items() if one.assignments},
            requirements=self._check("requirement", lambda node: check.requirement(checker, node)),
            assumptions=self._check("assume", lambda node: check.formula(checker, node)),
            criteria=self._check("criterion", lambda node: check_criterion(checker, node, check.heading(node))),
            objectives=self._check("objective", lambda node: check.objective(checker, node)),
            perceptions=tuple(self._check("perception", lambda node: check_perception(checker, node)).values()),
            behaviours=self._check("behaviour", lambda node: check_behaviour(checker, node, check.heading(node))),
            tolerated=tuple(tolerated),
            tolerated_at=tolerated,
            subject=vocabulary.subject,
            site=site,
            base=base,
            tests=self._check("test", lambda node: check.setting(checker, node, base)),
        )
        warnings = list(vocabulary.warnings)
        with self._noting_errors():
            warnings += _self_excuses(specification)
        return replace(specification, warnings=tuple(dict.fromkeys(warnings)))

    def prepare_checker(self) -> Checker:
        """Completes the vocabulary, without which no expression can be checked."""
        vocabulary, symbols = self._vocabulary, self.symbols
        vocabulary.subject = self._check_foundation("subject", vocabulary.class_at).get("")
        self._check_foundation("unit", vocabulary.declare_unit)
        self._check_foundation("message", vocabulary.declare_signal)
        self._check("output", vocabulary.declare_outputs)
        self._declare_site()
        self._expand()
        contexts = {name: node for name, node in symbols.declarations("context").items() if node.kind == "context"}
        checker = Checker(vocabulary, symbols.declarations("const"), symbols.declarations("relation"), contexts)
        self._check("const", lambda node: checker.constants[node.name])
        shapes = self._check("shape", lambda node: (check_shape(checker.constants, node.parts[1]), node))
        vocabulary.shapes = inherit_shapes(self._metamodel, shapes, vocabulary.warnings)
        return checker

    def _declare_site(self) -> None:
        for symbol in self.symbols.named(""):
            if symbol.kind != "site":
                continue
            try:
                declare_site_objects(self._vocabulary, symbol.declaration)
            except InputError as error:
                self.errors.update(dict.fromkeys(error.diagnostics))
                self.symbols.block(symbol)
                self.symbols.block_users(part.name for part in symbol.declaration.walk() if part.kind == "declaration")

    def _expand(self) -> None:
        """Puts each declaration's tree with its missions and contexts filled in, in place of the written one."""
        symbols = self.symbols
        expander = Expander(self._vocabulary, symbols.declarations("context"), symbols.declarations("base").get(""))
        if not expander.is_needed:
            return
        for symbol in symbols:
            expander.reserve_names(symbol.declaration)
        for symbol in list(symbols):
            if symbols.is_blocked(symbol):
                continue
            try:
                if symbol.kind == "context" and expander.has_values(symbol.declaration):
                    symbols.set_aside(symbol)
                else:
                    symbol.declaration = expander.expand(symbol.declaration)
            except InputError as error:
                self.errors.update(dict.fromkeys(error.diagnostics))
                symbols.block(symbol)

    @staticmethod
    def _context_or_mission(checker: Checker, node: Syntax, base: Setting | None) -> Setting:
        return check.setting(checker, node, base if node.kind == "mission" else None)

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


def _self_excuses(specification: Specification) -> list[Diagnostic]:
    """Warns of each assumption that the robot has a say in. Raises for one that the robot alone keeps or breaks."""
    warnings = []
    for name, assumption in specification.assumptions.items():
        excused = [one.name for one in specification.requirements.values() if name in one.assuming]
        hint = "assume only what the world does, and state the robot's part as a requirement"
        if excused and (own := robots_own_demand(specification, assumption)):
            message = f"only the robot decides `{own}`, so it can break {name} to be excused from {', '.join(excused)}"
            raise InputError(Diagnostic(message, assumption.place, hint))
        if excused and (part := robots_part(specification, assumption)):
            message = f"the robot has a say in `{part}`, so it may help to break {name}, which {excused[0]} assumes"
            warnings.append(warning(assumption.place, message, hint))
    return warnings
