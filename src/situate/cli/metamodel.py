"""The shell of `situate metamodel`."""

from itertools import groupby
from pathlib import Path

import click

from situate.cli import options, shell
from situate.commands.metamodel import make_metamodel


@click.command()
@click.argument("ontology", metavar="ONTOLOGY", type=options.PATH, help="An OWL or Ecore file, or a project's folder.")
@click.option("--out", metavar="FILE.ecore", type=options.PATH, help="Write the metamodel here.")
@click.option("--svg", metavar="FILE.svg", type=options.PATH, help="Draw the class diagram here.")
@options.as_json
def command(ontology: Path, out: Path | None, svg: Path | None, as_json: bool) -> None:
    result = make_metamodel(ontology, out=out, svg=svg)
    shell.warn(result.warnings)
    if as_json:
        shell.print_json(result)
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
