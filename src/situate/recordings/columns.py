"""Decides what each column of a CSV file means, in long form and in wide form.

In long form, a row describes one object, which its `id` column names. In wide form, a row describes several, each in
columns such as `robot.x`. Both come down to groups of columns: one group with an id from a column, or one with a
constant id for each object.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain

from situate.base.diagnostic import Diagnostic, suggest, warning
from situate.model.expression import BUILT_IN_ATTRIBUTES, COMMAND
from situate.model.specification import Specification
from situate.recordings.settings import ObjectMapping, Plain, RecordingSettings, Source, source_of
from situate.recordings.sheet import Column, Sheet
from situate.recordings.values import (
    Unreadable,
    class_named,
    folded,
    mapped,
    named,
    targets_of_class,
    undeclared_attributes,
)

_TIME = ("t", "time", "timestamp")
_ROLES = ("t", "id", "type", "message", "from", "to")
_IGNORED_NAMED = 100


@dataclass(frozen=True)
class Feed:
    """A column, or a constant."""

    source: Source
    column: Column | None = None

    def content(self, cells: list[str]) -> Plain:
        if self.column:
            return cells[self.column.index]
        return "" if self.source.value is None else self.source.value

    def text(self, cells: list[str]) -> str:
        content = self.content(cells)
        return "" if content == "" else str(mapped(self.source, content))


@dataclass(frozen=True)
class Group:
    """The columns that describe one object in each row."""

    id: Feed
    type: Feed
    feeds: dict[str, Feed] = field(default_factory=dict)  # by attribute or reference
    transient: bool = True


class ColumnLayout:
    def __init__(self, specification: Specification, settings: RecordingSettings) -> None:
        self._specification = specification
        self._settings = settings
        metamodel = specification.metamodel
        attributes = (attribute.name for attribute in metamodel.attributes)
        self._features = dict.fromkeys((*BUILT_IN_ATTRIBUTES, *attributes, *metamodel.references))
        commands = [name for name in settings.csv.columns if name.startswith(COMMAND)]
        self._features.update(dict.fromkeys((*undeclared_attributes(specification), *commands)))
        self._site = {item.id: item.type for item in specification.site.objects} if specification.site else {}
        parameters = chain.from_iterable(signal.parameters for signal in specification.signals.values())
        self._parameters = dict.fromkeys(parameter.name for parameter in parameters)
        self._given = {name: source_of(source) for name, source in settings.csv.columns.items()}
        sources = list(self._given.values())
        for entry in settings.objects:
            sources += map(source_of, entry.values.values())
        # The titles by which `fit` knows the header.
        self._times = {folded(self._given["t"].field or "t")} if "t" in self._given else set(_TIME)
        titles = [*_ROLES, *self._features, *(source.field or "t" for source in sources)]
        self._known = set(map(folded, titles)) - self._times
        self._columns: list[Column] = []
        self._titled: dict[str, list[Column]] = {}  # the columns that the settings do not name, by folded name
        self._used: set[Column] = set()
        self.roles: dict[str, Feed] = {}
        self.arguments: dict[str, Feed] = {}
        self.groups: list[Group] = []

    def fit(self, columns: list[Column]) -> int:
        """2 for a title of the time, and 1 more for any other title that has a meaning."""
        titles: set[str] = set()
        for column in columns:
            titles.update(map(folded, (column.title, column.name, column.name.rpartition(".")[2])))
        fit = 2 if titles & self._times else 0
        return fit + 1 if titles & self._known else fit

    def arrange(self, sheet: Sheet) -> list[Diagnostic]:
        """Fills `roles`, `arguments` and `groups`, and warns of the columns that are left."""
        self._columns = sheet.columns
        taken = {folded(source.field) for source in self._given.values() if source.field}
        for column in self._columns:
            if not {folded(column.name), folded(column.title)} & taken:
                self._titled.setdefault(folded(column.name), []).append(column)
        known = (*_ROLES, *self._features, *self._parameters)
        for name in self._given:
            if name not in known:
                raise Unreadable(f"recording.csv.columns: unknown attribute '{name}'", suggest(name, known))
        self.roles = self._feeds(_ROLES[1:])
        self.roles["t"] = self._time()
        if "message" in self.roles:
            self.arguments = self._feeds(self._parameters)
        self.groups = [self._long()] if "id" in self.roles else self._wide()
        if not self.groups and "message" not in self.roles:
            hint = "add the columns 'id' and 'type', or name each column as OBJECT.ATTRIBUTE"
            raise Unreadable("no column says which object a value belongs to", hint)
        left = [column for column in self._columns if column not in self._used]
        warnings = [
            warning(sheet.place, f"the column '{column.title}' is ignored", suggest(column.name, self._features))
            for column in left[:_IGNORED_NAMED]
        ]
        if len(left) > _IGNORED_NAMED:
            warnings.append(warning(sheet.place, f"{len(left) - _IGNORED_NAMED} more columns are ignored"))
        return warnings

    def _time(self) -> Feed:
        for name in _TIME:
            feed = self._feeds([name]).get(name)
            if feed and feed.column:
                return feed
        raise Unreadable("there is no column 't' or 'time'", 'name another as t = "…" in [recording.csv.columns]')

    def _long(self) -> Group:
        types = {entry.id: entry.type for entry in self._settings.objects if isinstance(entry.type, str)}
        # Without a column `type`, the settings give each id its class.
        by_id = Feed(Source("id", map={"*": "", **self._site, **types}), self.roles["id"].column)
        return Group(self.roles["id"], self.roles.get("type", by_id), self._feeds(self._features))

    def _wide(self) -> list[Group]:
        declared = {entry.id: entry for entry in self._settings.objects if entry.topic is None and entry.frame is None}
        known = self._site | {entry.id: entry.type for entry in self._settings.objects if isinstance(entry.type, str)}
        groups = [self._declared(entry, alone=len(declared) == 1) for entry in declared.values()]
        owners: dict[str, str] = {}  # the ids that titles such as `robot.x` name, spelt as the settings do
        features = {"type", *map(folded, self._features)}
        for column in self._columns:
            owner, _, name = column.name.rpartition(".")
            if f"{owner}.".casefold().endswith(f".{COMMAND}"):
                owner, name = owner.rpartition(".")[0], COMMAND + name
            if owner and column not in self._used and folded(name) in features:
                owners.setdefault(folded(owner), next((id for id in known if folded(id) == folded(owner)), owner))
        for id in owners.values():
            feeds = self._feeds(("type", *self._features), [f"{id}."])
            type = feeds.pop("type", None)
            if type is None and id not in known:
                hint = f"add a column '{id}.type', or its id and type under [[recording.objects]]"
                raise Unreadable(f"the class of '{id}' is not known", hint)
            constant = Feed(Source(value=known.get(id, "")))
            groups.append(Group(Feed(Source(value=id)), type or constant, feeds, bool(type)))
        return groups

    def _declared(self, entry: ObjectMapping, alone: bool) -> Group:
        type = class_named(self._specification, str(entry.type))
        targets = targets_of_class(self._specification, type, entry.values)
        given = {named(name, targets, f"attribute of {type}"): source_of(s) for name, s in entry.values.items()}
        prefixes = [f"{entry.id}{mark}" for mark in "._/"]
        if alone:  # then a plain `x` can only be its own
            prefixes.append("")
        feeds = self._feeds([name for name in targets if name not in given], prefixes)
        feeds.update({name: self._feed(source) for name, source in given.items()})
        if not any(feed.column for feed in feeds.values()) and not given:
            raise Unreadable(f"there is no column for '{entry.id}'", f"name its columns as '{entry.id}.x'")
        return Group(Feed(Source(value=entry.id)), Feed(Source(value=type)), feeds, entry.transient)

    def _feeds(self, names: Iterable[str], prefixes: Iterable[str] = ("",)) -> dict[str, Feed]:
        """For each name, the column that the settings give it, or else the one that has it as its title."""
        feeds = {}
        names = list(names)
        for name in names:
            like: list[Column] = []
            for prefix in prefixes:
                like += self._titled.get(folded(prefix + name), ())
            # A column that spells one name exactly is not also a loose spelling of another.
            found = [column for column in like if column.name == name or column.name not in names]
            if name in self._given and "" in prefixes:
                feeds[name] = self._feed(self._given[name])
            elif found:
                feeds[name] = self._only(found, Source(name))
        return feeds

    def _feed(self, source: Source) -> Feed:
        if source.field is None:
            return Feed(source)
        found = [column for column in self._columns if column.title == source.field]
        if not found:
            wanted = folded(source.field)
            found = [column for column in self._columns if wanted in (folded(column.title), folded(column.name))]
        if not found:
            raise Unreadable(
                f"there is no column '{source.field}'", suggest(source.field, (c.title for c in self._columns))
            )
        return self._only(found, source)

    def _only(self, found: list[Column], source: Source) -> Feed:
        if len(found) > 1:
            first, second = found[:2]
            raise Unreadable(f"the columns '{first.title}' and '{second.title}' mean the same", "rename one of them")
        self._used.add(found[0])
        return Feed(source, found[0])
