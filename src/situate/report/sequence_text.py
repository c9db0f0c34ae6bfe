"""Writes a sequence diagram in PlantUML's or Mermaid's notation."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from situate.report.sequence import Arrow, Diagram, Frame, Note, Row


@dataclass(frozen=True)
class Notation:
    """Patterns for `str.format`. Users' text gets into them only through `escape`."""

    escape: Callable[[str], str]
    head: str
    lifeline: str
    arrow: str
    line_break: str
    frames: dict[str, tuple[str, str]]  # for an operator: its opening, and what parts its operands
    other_frame: str
    foot: str = ""


def _coded(special: str, code: str) -> Callable[[str], str]:
    return lambda text: re.sub(special, lambda found: code.format(ord(found[0])), text)


PLANTUML = Notation(
    escape=_coded(r"[^\w .,:;(){}?+]|_|(?<=\.)\.", "<U+{:04X}>"),
    head="@startuml\ntitle {}",
    lifeline='participant "{name}" as {id}',
    arrow="{} -> {} : {}",
    line_break="\\n",
    frames={"alt": ("alt", "else"), "opt": ("opt", ""), "loop": ("loop", ""), "par": ("par", "else")},
    other_frame="group",
    foot="@enduml\n",
)

MERMAID = Notation(
    escape=_coded(r"[^\w .,()\[\]?+=*/-]", "#{};"),
    head="sequenceDiagram\ntitle {}",
    lifeline="participant {id} as {name}",
    arrow="{}->>{}: {}",
    line_break="<br/>",
    frames={"alt": ("alt", "else"), "opt": ("opt", ""), "loop": ("loop", ""), "par": ("par", "and")},
    other_frame="critical",
)


def sequence_text(diagram: Diagram, notation: Notation) -> str:
    ids = {name: f"p{index}" for index, name in enumerate(diagram.lifelines or ["SUT"])}
    everyone = ",".join(dict.fromkeys(("p0", f"p{len(ids) - 1}")))
    escape = notation.escape

    def written(rows: Sequence[Row]) -> Iterator[str]:
        for row in rows:
            match row:
                case Arrow():
                    yield notation.arrow.format(ids[row.sender], ids[row.receiver], escape(row.label))
                case Note():
                    yield f"note over {everyone}: {notation.line_break.join(map(escape, (row.heading, *row.lines)))}"
                case Frame():
                    opening, parting = notation.frames.get(row.operator, (f"{notation.other_frame} {row.operator}", ""))
                    for index, (guard, inner) in enumerate(row.operands):
                        yield f"{parting if index else opening} {escape(guard.strip('[]'))}".rstrip()
                        yield from (f"  {line}" for line in written(inner))
                    yield "end"

    lifelines = [notation.lifeline.format(name=escape(name), id=id) for name, id in ids.items()]
    return "\n".join([notation.head.format(escape(diagram.title)), *lifelines, *written(diagram.rows), notation.foot])
