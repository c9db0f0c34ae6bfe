"""The shell of `situate draw`."""

from situate.cli import shell
from situate.commands.draw import draw_project


def command(project: shell.ProjectArgument, out: shell.Out = shell.DEFAULT_OUT, as_json: shell.Json = False) -> None:
    """Draw the metamodel, requirements (SVG, PlantUML, Mermaid), fragments and placed scenes."""
    pictures = draw_project(shell.opened(project), out=out)
    if as_json:
        shell.print_json(pictures)
    else:
        print(f"Wrote {len(pictures.files)} files. To see the pictures, open {out / pictures.files[0]}")
