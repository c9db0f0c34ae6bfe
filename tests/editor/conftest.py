import pytest

from situate.editor.projects import Projects
from tests.editor.editing import opened, write


@pytest.fixture(scope="session")
def typing(tmp_path_factory):
    """Types a text into a further file of one project, whose ontology is so read only once."""
    folder, projects = write(tmp_path_factory.mktemp("project")), Projects()
    return lambda text: opened(folder / "new.scn", text, projects)
