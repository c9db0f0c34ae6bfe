"""The classes whose objects a generated test can bring in and take away."""

from situate.coverage.agency import Agency, is_area
from situate.generate.plan import written_settings
from situate.model.event import Move
from situate.model.metamodel import ROOT
from situate.model.specification import Specification


def actor_classes(specification: Specification) -> list[str]:
    """The classes that can come and go. Those that the model lets walk are first, and then those that are perceived."""
    metamodel, subject = specification.metamodel, specification.subject
    preferred: list[str] = []
    for setting in written_settings(specification):
        moved = {event.object for event in setting.events if isinstance(event, Move)}
        preferred += [variable.type for variable in setting.fragment.variables if variable.name in moved]
    for signal in specification.signals.values():
        preferred += [parameter.type for parameter in signal.parameters if parameter.is_object]

    def can_act(name: str) -> bool:
        is_leaf = len(metamodel.descendants(name)) == 1
        is_subject = subject is not None and metamodel.is_a(name, subject)
        is_fixture = bool(specification.missions) and Agency(specification).is_place(name)
        return is_leaf and not is_subject and not is_fixture and not is_area(specification, name)

    classes: list[str] = []
    for ancestor in (*preferred, ROOT):
        classes += metamodel.concrete(ancestor)
    return list(filter(can_act, dict.fromkeys(classes)))
