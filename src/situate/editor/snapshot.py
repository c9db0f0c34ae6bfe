"""A project's scenario files at one moment, saved or not, with what their names stand for."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from situate.base.diagnostic import Diagnostic
from situate.editor.documents import Document
from situate.editor.picture import Picture
from situate.language.analysis import Analysis, analyse_parsed
from situate.language.mending import mend
from situate.language.parser import Parsed, parse_declarations
from situate.language.referents import Mention, Referent
from situate.language.resolver import Resolver
from situate.language.syntax import Syntax
from situate.model.metamodel import Metamodel
from situate.project.loader import Groundwork


@dataclass(frozen=True, eq=False)
class ScenarioFile:
    name: str  # as places have it
    document: Document
    parsed: Parsed

    @classmethod
    def parse(cls, name: str, document: Document) -> "ScenarioFile":
        return cls(name, document, parse_declarations(document.plain, name))

    @cached_property
    def declarations(self) -> list[Syntax]:
        """In their order, with a guess at those that are half-written."""
        found = list(self.parsed.declarations)
        for stretch in self.parsed.faulty:
            found += mend(stretch.source, stretch.start, stretch.end).declarations
        return sorted(found, key=lambda node: node.start)

    def declaration_on(self, line: int) -> Syntax | None:
        """The first that reaches this line, which counts from 0, or else the last before it."""
        before = None
        for node in self.declarations:
            if node.place.line - 1 > line:
                break
            if self.document.position(node.end).line >= line:
                return node
            before = node
        return before


@dataclass(frozen=True, eq=False)
class Snapshot:
    files: Mapping[str, ScenarioFile]  # by their names
    groundwork: Groundwork | None = None  # the last that could be read; None for a file in no project
    obstacles: tuple[Diagnostic, ...] = ()  # errors outside the texts, which keep them from being type-checked
    findings: list[Diagnostic] = field(default_factory=list)  # what the rest of `check` adds, once it is done
    scenes: dict[tuple[str, str], Picture] = field(default_factory=dict)  # those that were drawn, by kind and name

    @property
    def metamodel(self) -> Metamodel:
        return self.groundwork.metamodel if self.groundwork else Metamodel()

    @property
    def is_checked(self) -> bool:
        return self.groundwork is not None and not self.obstacles

    @cached_property
    def analysis(self) -> Analysis:
        return analyse_parsed(self.metamodel, [file.parsed for file in self.files.values()])

    @property
    def problems(self) -> list[Diagnostic]:
        found = list(self.obstacles)
        if not self.is_checked:
            for file in self.files.values():
                found += file.parsed.errors
            return found
        if self.groundwork and self.groundwork.ontology:
            found += self.groundwork.ontology.warnings
        return list(dict.fromkeys([*self.analysis.problems, *found, *self.findings]))

    @cached_property
    def declarations(self) -> list[Syntax]:
        return [node for file in self.files.values() for node in file.declarations]

    @cached_property
    def resolver(self) -> Resolver:
        resolver = Resolver(self.metamodel, self.declarations, self.analysis.checker)
        for node in self.declarations:
            resolver.resolve(node)
        return resolver

    @cached_property
    def mentions(self) -> dict[str, list[Mention]]:
        """For each file, in their order."""
        by_file: dict[str, list[Mention]] = {name: [] for name in self.files}
        for mention in sorted(self.resolver.mentions.values(), key=lambda mention: mention.token.start):
            by_file[mention.token.source.file].append(mention)
        return by_file

    def mention_at(self, file: ScenarioFile, offset: int) -> Mention | None:
        """The cursor may also stand right behind the name."""
        mentions = self.mentions[file.name]
        index = bisect_right(mentions, offset, key=lambda mention: mention.token.start) - 1
        return mentions[index] if index >= 0 and offset <= mentions[index].token.end else None

    def mentions_of(self, referent: Referent) -> list[Mention]:
        found: list[Mention] = []
        for mentions in self.mentions.values():
            found += (one for one in mentions if one.referent and one.referent.root is referent.root)
        return found

    def document_of(self, node: Syntax) -> Document:
        return self.files[node.source.file].document
