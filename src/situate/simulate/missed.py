"""Words for the events that a run missed."""

from situate.model import event as e


def name_of(index: int, event: e.Event) -> str:
    """As in `event 2 (appear door)`."""
    match event:
        case e.Link() | e.Unlink():
            what = event.relation
        case e.Send() | e.Drop() | e.Delay():
            what = event.name
        case _:
            what = event.object
    return f"event {index + 1} ({type(event).__name__.lower()} {what})"
