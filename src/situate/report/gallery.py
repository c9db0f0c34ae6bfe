"""The page that shows all pictures. It holds them as SVG, so that their text can be searched and follows the theme."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from situate.model.site import Site
from situate.report.html import page_environment

MOST_BYTES = 8_000_000
"""Of the pictures in the page itself. It links to the files of further ones, and has only their words."""


@dataclass(frozen=True)
class Picture:
    file: str  # counted from the page
    content: str  # SVG
    tags: tuple[str, ...] = ()
    sources: tuple[tuple[str, str], ...] = ()  # the same in other notations: the ending of each file, and its text
    words: frozenset[str] = frozenset()  # of the notation, which the key has to explain

    def file_with(self, ending: str) -> str:
        return self.file.removesuffix(".svg") + ending

    @property
    def text(self) -> str:
        """Where a line was wrapped, there is a space."""
        return Markup(re.sub("</(text|title)>", " ", self.content)).striptags()


def gallery_page(project: str, site: Site | None, sections: Mapping[str, Sequence[Picture]]) -> str:
    """`sections` has the pictures that stand under each heading."""
    held, room = {}, MOST_BYTES
    tags: set[str] = set()
    for pictures in sections.values():
        for picture in pictures:
            tags.update(picture.tags)
            room -= len(picture.content)
            if room >= 0:
                held[picture.file] = Markup(picture.content)  # `svg.element` has escaped users' text
    shown = {heading: pictures for heading, pictures in sections.items() if pictures}
    template = page_environment().get_template("gallery.html.j2")
    return template.render(project=project, site=site, sections=shown, held=held, tags=sorted(tags))
