"""The shell of `situate metamodel`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from situate.cli.shell import Json, print_json, warn
from situate.commands.metamodel import make_metamodel


def command(
    ontology: Annotated[Path, typer.Argument(metavar="ONTOLOGY", help="An OWL or Ecore file, or a project's folder.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE.ecore", help="Write the metamodel here.")] = None,
    svg: Annotated[Path | None, typer.Option(metavar="FILE.svg", help="Draw the class diagram here.")] = None,
    as_json: Json = False,
) -> None:
    """Turn an ontology into an Ecore metamodel, and list each axiom that it leaves out or weakens."""
    result = make_metamodel(ontology, out=out, svg=svg)
    warn(result.warnings)
    if as_json:
        print_json(result)
        return
    for (effect, reason), losses in groupby(result.account, lambda loss: (loss.effect, loss.reason)):
        print(f"{effect}: {reason}")
        for loss in losses:
            print(f"  {loss.place}: {loss.axiom}")
    counts = {
        kind: getattr(result, kind) for kind in ("classes", "enumerations", "attributes", "references", "individuals")
    }
    counts |= {"constraints": len(result.constraints), "axioms left out or weakened": len(result.account)}
    print(", ".join(f"{kind}: {count}" for kind, count in counts.items()))
