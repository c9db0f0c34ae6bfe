"""Reports the words of OWL's namespaces that OWL does not have. RDF takes `rdfs:subclassOf` without a complaint."""

from collections.abc import Iterator

from situate.base.diagnostic import Diagnostic, suggest, warning
from situate.ontology.account import LossAccount
from situate.ontology.axioms import Axiom
from situate.ontology.syntax import OntologyDocument
from situate.ontology.terms import BLANK, Data, Term, local_name
from situate.ontology.vocabulary import WORDS, is_unknown, meant_by


def misspellings(document: OntologyDocument, account: LossAccount) -> Iterator[Diagnostic]:
    """One warning for each word. The statements that use it go into the account."""
    words = set()
    for subject, predicate, value in document.misspelt:
        for word in map(str, filter(is_unknown, (predicate, value))):
            words.add(word)
            account.left_out(Axiom(_shown(subject), predicate, (_shown(value),)), _complaint(word))
    for word in sorted(words):
        if meant := meant_by(word):
            alike = [meant]
        else:
            alike = [known for known in WORDS if local_name(known)[0].lower() == local_name(word)[:1].lower()]
        yield warning(document.mention(word), _complaint(word), suggest(word, alike))


def _shown(node: str | Data) -> Term:
    return BLANK if isinstance(node, str) and node.startswith("_:") else node


def _complaint(word: str) -> str:
    if meant := meant_by(word):
        return f"OWL has no '{word}', so '{meant}' is read in its place"
    return f"OWL has no '{word}', so what it states is left out"
