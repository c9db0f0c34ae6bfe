"""What the preview shows, and its page for a browser."""

import base64

from markupsafe import Markup
from msgspec import Struct

_PAGE = Markup("""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta http-equiv="refresh" content="1"><title>{title}</title>
<body style="font-family:sans-serif"><p>{note}</p>{image}</body></html>
""")


class Picture(Struct, frozen=True):
    title: str = ""
    svg: str = ""  # empty if there is nothing to draw now; an editor then keeps its last picture, beside the note
    note: str = ""


def page_of(picture: Picture) -> str:
    """For a browser, which loads it again each second."""
    data = base64.b64encode(picture.svg.encode()).decode()
    image = Markup('<img alt="{}" src="data:image/svg+xml;base64,{}">').format(picture.title, data) if data else ""
    return _PAGE.format(title=picture.title, note=picture.note, image=image)
