"""Writes a scene out through a target's templates, which run in a sandbox.

Ids and values are a user's text. Whatever a template prints is quoted for the kind of file that it goes to, by that
file's suffix, so no value can change the structure of a file.
"""

import json
import math
import re
import shlex
import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import NoReturn

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape

from situate.base.diagnostic import Diagnostic, InputError, Place, suggest, warning
from situate.base.text import read_text
from situate.model.event import Event
from situate.model.expression import Expression
from situate.model.metamodel import ROOT
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.wording import describe, describe_event
from situate.targets.catalogue import Catalogue, check_parameters
from situate.targets.robots.fleet import Fleet
from situate.targets.robots.stored import robots_file
from situate.targets.settings import TargetSettings
from situate.targets.site_map import SITE_FOLDER, SiteMap
from situate.targets.target import SCENE, TEMPLATES, Target, installed_targets
from situate.targets.view import Item, View, view_of

SUFFIX = ".j2"
SIZE_LIMIT = 10_000_000


class Renderer:
    """One target of one project. `file` is the project's `situate.toml`, and `targets` its `[target]` tables."""

    def __init__(
        self,
        specification: Specification,
        name: str,
        targets: Mapping[str, TargetSettings],
        file: Path,
        *,
        is_played: bool = False,
        hook: str | None = None,
    ) -> None:
        """With `is_played`, situate's own loop plays the events in these files. `hook` is the project's world hook."""
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise InputError.at(file, f"target: {name!r} cannot be the name of a folder", "use letters, digits and -")
        self.name = name
        self._is_played = is_played
        self._hook = hook
        self._specification = specification
        self._file = file
        site = specification.site
        self._site_map = SiteMap(site.map) if site and site.map else None
        self._warnings: dict[Diagnostic, None] = {}
        self._environments: dict[Callable[[object], str], jinja2.Environment] = {}  # by their way of quoting
        self._files: set[str] = set()  # the templates that have been read, to find them in a traceback
        self._named: set[str] = set()  # the words in them

        settings, key = targets.get(name, TargetSettings()), f"target.{name}"
        own = None if settings.templates is None else file.parent / settings.templates
        if own is not None and not _outputs(own):
            raise InputError.at(file, f"{key}.templates: there is no *{SUFFIX} file in the folder '{own}'")
        target = _target(settings.extends or name, None if settings.extends else own, targets, file)
        self._target = target
        # The user's templates come first, and so take the place of the target's.
        self._folders = [folder for folder in (own, target.templates) if folder]
        self._outputs = sorted(set(chain.from_iterable(map(_outputs, self._folders))))

        is_closed = own is None  # a user's templates may read parameters and types of their own
        if is_closed:
            check_parameters(settings.parameters, target.parameters, file, f"{key}.parameters")
        self._parameters = {**target.parameters, **settings.parameters}
        table = settings.catalogue
        lender = targets.get(target.borrows_from or "")
        if not table and lender and lender.templates is None:  # with templates of its own, it may have any types
            table, key = lender.catalogue, f"target.{target.borrows_from}"
        if not table and target.default_type:
            table = {ROOT: target.default_type}
        self.catalogue = Catalogue(specification.metamodel, table, target.types, file, f"{key}.catalogue", is_closed)
        self._fleet = None
        if target.has_drives:
            self._fleet = Fleet(specification, self.catalogue, file, f"{key}.catalogue", self._warn)

    def check_robots(self) -> None:
        """Reads their models, which may run xacro. Otherwise each is read for the first scene that has it."""
        if self._fleet:
            self._fleet.check()

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """What the target could not express, in all scenes so far."""
        return tuple(self._warnings)

    def view(self, scene: Scene) -> View:
        catalogue, parameters = self.catalogue, self._parameters
        view = view_of(
            self._specification, scene, catalogue, self._fleet, parameters, self._site_map, self._warn, self._fail
        )
        return replace(view, is_played=self._is_played)

    def render(self, scene: Scene) -> dict[str, str]:
        """The text of each file, by its name."""
        view = self.view(scene)
        variables = {**vars(view), **self._target.variables(view)}
        outputs = [
            name for name in self._outputs if not (view.site_roads and f"{SITE_FOLDER}/{name}" in self._site_files)
        ]
        files = {output: self._render(output, variables) for output in outputs}
        self._report_unread(view)
        robots = {item.id: item.robot for item in view.driven if item.robot}
        # The model of a robot that stands by gives it its height, and so shapes the run too.
        robots |= {item.id: item.robot for item in view.objects if item.robot and item.robot.model}
        return {**self._site_files, **robots_file(robots), **self._target.further_files(view), **files}

    def _report_unread(self, view: View) -> None:
        """Templates that were written without a thought of some part of the world would leave it out in silence."""
        # In a run, a robot would be judged by walls and doors that its simulator has never heard of.
        on_obstacles = self._fail if self._is_played else self._warn
        parts = (
            (view.site_map, ("site_map", "walls"), "the site's map", on_obstacles),
            (view.driven[1:], ("driven", "is_driven"), "which further robots are driven", self._warn),
            (any(item.forms for item in view.objects), ("forms",), "the shapes that depend on state", on_obstacles),
            (any(item.elevation for item in view.objects), ("elevation", "heights"), "what overhangs", on_obstacles),
            (view.behaviours and not self._is_played, ("behaviours",), "the behaviours", self._warn),
            (view.missions and not self._is_played, ("missions",), "when a mission is done", self._warn),
        )
        for is_there, names, words, report in parts:
            if is_there and self._named.isdisjoint(names) and not self._is_left_to_code(names):
                report(f"its files leave out {words}, as no template reads '{names[0]}'")
        if self._hook and not self._is_played:
            self._warn(f"its files leave out what {self._hook} does, which only situate's own runs call")

    def _is_left_to_code(self, names: tuple[str, ...]) -> bool:
        """A built-in target sees to all parts. What its own templates do not name, its Python does."""
        return self._target.templates.parent == TEMPLATES and _words_in(self._target.templates).isdisjoint(names)

    @cached_property
    def _site_files(self) -> dict[str, str]:
        site, files = self._specification.site, dict[str, str]()
        if self._site_map:
            files |= self._target.site_files(self._site_map, self._parameters)
        if site and site.roads:
            files |= self._target.road_files(site.roads)
        return {f"{SITE_FOLDER}/{name}": text for name, text in files.items()}

    def _render(self, output: str, variables: Mapping[str, object]) -> str:
        try:
            return self._environment(output).get_template(output + SUFFIX).render(variables)
        except InputError:
            raise
        except Exception as error:  # a template is a user's program, and can fail in any way that Python can
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self._files]
            place = Place(frames[-1].filename, frames[-1].lineno or 0, 0, frames[-1].line or "") if frames else output
            message = f"there is no template '{error}'" if isinstance(error, jinja2.TemplateNotFound) else str(error)
            undefined = re.fullmatch(r"'(\w+)' is undefined", message)
            raise InputError.at(place, message, suggest(undefined[1], variables) if undefined else "") from error

    def _environment(self, output: str) -> jinja2.Environment:
        """Included templates and macros are escaped for the file that they end up in."""
        quote = _QUOTING.get(Path(output).suffix.lower(), str)
        if quote not in self._environments:
            environment = _Sandbox(
                loader=jinja2.FunctionLoader(self._source),
                undefined=jinja2.StrictUndefined,
                autoescape=True,
                # Without the context, jinja2 would escape a literal for HTML as it compiles the template.
                finalize=jinja2.pass_context(lambda _, value: _finalize(quote, value)),
                trim_blocks=True,
                lstrip_blocks=True,
                keep_trailing_newline=True,
                auto_reload=False,
            )
            environment.globals |= {"fail": self._fail, "warn": self._warn, "pi": math.pi}
            environment.globals |= {name: getattr(math, name) for name in ("sin", "cos", "atan2", "hypot", "sqrt")}
            environment.filters |= {"degrees": math.degrees, "describe": _describe}
            environment.filters["kind"] = lambda event: type(event).__name__.lower()
            self._environments[quote] = environment
        return self._environments[quote]

    def _source(self, name: str) -> tuple[str, str, None] | None:
        """`TARGET/NAME` is a template of an installed target, also where the user's own has the same name."""
        parts = jinja2.loaders.split_template_path(name)
        paths = [folder.joinpath(*parts) for folder in self._folders]
        if len(parts) > 1 and parts[0] in installed_targets():
            paths.append(installed_targets()[parts[0]].load().templates.joinpath(*parts[1:]))
        for path in filter(Path.is_file, paths):
            self._files.add(str(path))
            source = read_text(path, SIZE_LIMIT)
            self._named.update(re.findall(r"\w+", source))
            return source, str(path), None
        return None

    def _warn(self, message: str) -> str:
        self._warnings[warning(self._file, f"target {self.name}: {message}")] = None
        return Markup()

    def _fail(self, message: str) -> NoReturn:
        raise InputError.at(self._file, f"target {self.name}: {message}")


class _Sandbox(ImmutableSandboxedEnvironment):
    def is_safe_attribute(self, obj: object, attr: str, value: object) -> bool:
        """Most of what templates read cannot be changed, and the full test would take a quarter of their time."""
        return attr[0] != "_" if isinstance(obj, Item | tuple) else super().is_safe_attribute(obj, attr, value)


def _target(name: str, own: Path | None, targets: Mapping[str, TargetSettings], file: Path) -> Target:
    if name in installed_targets():
        target: Target = installed_targets()[name].load()
        return target
    if own is not None:
        return Target(templates=own)
    known = [SCENE, *installed_targets(), *(other for other in targets if other != name)]
    hint = suggest(name, known)
    if name in targets:
        hint = f'{hint} (a target of your own needs templates = "FOLDER" under [target.{name}])'.lstrip()
    raise InputError.at(file, f"there is no target '{name}'", hint)


def _outputs(folder: Path) -> list[str]:
    """The files that the folder's templates give. A name that starts with `_` is for including, and gives none."""
    outputs = []
    for path in folder.rglob(f"*{SUFFIX}"):
        name = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(("_", ".")) for part in name.parts):
            outputs.append(name.as_posix().removesuffix(SUFFIX))
    return outputs


@cache
def _words_in(folder: Path) -> frozenset[str]:
    """Of a folder's templates."""
    text = " ".join(read_text(path, SIZE_LIMIT) for path in folder.glob(f"*{SUFFIX}"))
    return frozenset(re.findall(r"\w+", text))


def _describe(part: Event | Expression) -> str:
    return describe_event(part) if isinstance(part, Event) else describe(part)


def _finalize(quote: Callable[[object], str], value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    _require_defined(value)
    return Markup(quote(value))


def _require_defined(value: object) -> None:
    """Inside a list, a misspelt name would be printed and not noticed."""
    if isinstance(value, jinja2.Undefined):
        str(value)  # raises, and names what is undefined
    elif isinstance(value, list | tuple | dict):
        for part in value.values() if isinstance(value, dict) else value:
            _require_defined(part)


def _xml(value: object) -> str:
    """XML has no way to write most control characters, and reads a line end in an attribute as a space."""
    if isinstance(value, int | float):
        return str(value).lower()
    return str(escape(value)).translate(_XML_CONTROLS)


def _json(value: object) -> str:
    """Also YAML and TOML, hence the escapes for what only they forbid, and the point in `1.0e-05`."""
    text = json.dumps(value, ensure_ascii=False)
    # The first group matches whole strings, so that digits within them are left alone.
    text = re.sub(r'("(?:[^"\\]|\\.)*")|(?<![.\d])(\d+)e', lambda match: match[1] or f"{match[2]}.0e", text)
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _csv(value: object) -> str:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return str(value)
    if value.startswith(("=", "+", "-", "@", "\t", "\r")):
        value = f"'{value}"
    return '"' + value.replace('"', '""') + '"'


def _shell(value: object) -> str:
    return shlex.quote(str(value))


_XML_CONTROLS = {code: f"&#{code};" if chr(code) in "\t\n\r" else "\ufffd" for code in (*range(32), 0xFFFE, 0xFFFF)}
_QUOTING: dict[str, Callable[[object], str]] = {
    **dict.fromkeys((".xml", ".sdf", ".world", ".urdf", ".launch", ".xosc", ".xodr", ".svg", ".html"), _xml),
    **dict.fromkeys((".json", ".jsonl", ".yaml", ".yml", ".toml"), _json),
    ".csv": _csv,
    ".sh": _shell,
    ".py": repr,
}
