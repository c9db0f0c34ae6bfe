"""Writes a sequence diagram in PlantUML's or Mermaid's notation."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from situate.report.sequence import Arrow, Diagram, Frame, Note, Row
from situate.report.svg import wrapped_lines

_NOTE_WIDTH = 270


@dataclass(frozen=True)
class Notation:
    """Patterns for `str.format`. Users' text gets into them only through `escape`."""

    escape: Callable[[str], str]
    head: str
    lifeline: str
    arrow: str
    line_break: str
    frames: dict[str, tuple[str, str]]  # for an operator: its opening, and what parts its operands
    other_frame: str  # the opening for an operator that the notation lacks
    foot: str = ""


def _coded(special: str, code: str) -> Callable[[str], str]:
    """Writes each character that matches `special` by its number."""
    return lambda text: re.sub(special, lambda found: code.format(ord(found[0])), text)


PLANTUML = Notation(
    # Besides unusual characters: what opens a tag, starts a heading or a list, or is doubled for emphasis.
    escape=_coded(r"[^\w .,:;(){}?+<>=*/-]|<(?![ =])|^[=*.-]|(?<=([_.*/-]))\1", "<U+{:04X}>"),
    head="@startuml\ntitle {}",
    lifeline='participant "{name}" as {id}',
    arrow="{} -> {} : {}",
    line_break="\\n",
    frames={"alt": ("alt", "else"), "opt": ("opt", ""), "loop": ("loop", ""), "par": ("par", "else")},
    other_frame="group {words}",
    foot="@enduml\n",
)

MERMAID = Notation(
    escape=_coded(r"[^\w .,()\[\]?+=*/-]", "#{};"),
    head="sequenceDiagram\ntitle {}",
    lifeline="participant {id} as {name}",
    arrow="{}->>{}: {}",
    line_break="<br/>",
    frames={"alt": ("alt", "else"), "opt": ("opt", ""), "loop": ("loop", ""), "par": ("par", "and")},
    other_frame="rect rgba(90, 120, 170, 0.12)\nnote over {everyone}: {words}",
)


def sequence_text(diagram: Diagram, notation: Notation) -> str:
    ids = {name: f"p{index}" for index, name in enumerate(diagram.lifelines or ["SUT"])}
    everyone = f"p0,p{len(ids) - 1}" if len(ids) > 1 else "p0"
    escape = notation.escape

    def broken(*lines: str) -> str:
        return notation.line_break.join(escape(part.strip()) for part in wrapped_lines(lines, _NOTE_WIDTH))

    def written(rows: Sequence[Row]) -> Iterator[str]:
        for row in rows:
            match row:
                case Arrow():
                    yield notation.arrow.format(ids[row.sender], ids[row.receiver], escape(row.label))
                case Note():
                    yield f"note over {everyone}: {broken(row.heading, *row.lines)}"
                case Frame(operator, ((guard, inner),)) if operator not in notation.frames:
                    words = broken(f"{operator} {guard}")
                    yield from notation.other_frame.format(everyone=everyone, words=words).split("\n")
                    yield from (f"  {line}" for line in written(inner))
                    yield "end"
                case Frame():
                    opening, parting = notation.frames[row.operator]
                    for index, (guard, inner) in enumerate(row.operands):
                        bare = guard.removeprefix("[").removesuffix("]")  # both tools add the brackets
                        yield f"{parting if index else opening} {escape(bare)}".rstrip()
                        yield from (f"  {line}" for line in written(inner))
                    yield "end"

    lifelines = [notation.lifeline.format(name=escape(name), id=id) for name, id in ids.items()]
    return "\n".join([notation.head.format(escape(diagram.title)), *lifelines, *written(diagram.rows), notation.foot])
