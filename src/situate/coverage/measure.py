"""Judges a trace and, in the same pass, finds the goals that it ticks and the constraints that it breaks."""

from collections.abc import Callable, Iterable

from situate.model.specification import Specification
from situate.model.trace import Record
from situate.model.verdict import Failure, TraceResult
from situate.oracle.judge import judge


def measure_trace(
    specification: Specification,
    records: Iterable[Record],
    *,
    on_failure: Callable[[str, Failure], None] | None = None,
) -> TraceResult:
    return judge(specification, records, on_failure=on_failure)
