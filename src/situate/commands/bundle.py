"""`situate bundle` and `situate verify`: hand over results as evidence, and check what has been handed over."""

from pathlib import Path
from tempfile import TemporaryDirectory

from situate.base.diagnostic import Diagnostic, InputError, Place
from situate.base.progress import Progress
from situate.evidence.archive import is_bundle, write_archive
from situate.evidence.verification import Verification
from situate.project.loader import PathLike, Project, open_project
from situate.store.files import replacing_own
from situate.store.folder import OutputFolder
from situate.store.layout import DEFAULT_FOLDER


def bundle_results(
    project: PathLike | Project, *, to: PathLike, out: PathLike = DEFAULT_FOLDER, progress: Progress | None = None
) -> Verification:
    """Packs a folder's results and report into the zip file `to`, with their traces and the model.

    It is verified before it gets that name, so a bundle that nobody could verify is never handed over.
    """
    from situate.evidence.checking import verify
    from situate.evidence.packing import REPORT_AGAIN, Packing, results_to_pack

    opened, folder = open_project(project), OutputFolder(Path(out))
    if opened.folder != opened.folder.resolve():  # only real paths tell which of its files lie outside it
        opened = open_project(opened.folder.resolve())
    results = results_to_pack(opened, folder)
    with replacing_own(Path(to), is_bundle) as partial, TemporaryDirectory(prefix="situate-") as scratch:
        packing = Packing(opened, folder, results, Path(scratch))
        write_archive(partial, packing.manifest, packing.files)
        verification = verify(partial, progress)
        if verification.problems:
            place = Place(str(folder.path))
            told = (f"the bundle would not verify: {problem}" for problem in verification.problems[:5])
            raise InputError(*(Diagnostic(text, place, REPORT_AGAIN) for text in told))
    return verification


def verify_bundle(
    bundle: PathLike, *, report: PathLike | None = None, progress: Progress | None = None
) -> Verification:
    """Checks a bundle's hashes, judges each trace again, and compares the results. It runs none of the bundle's code.

    What does not agree is a result, and raises nothing. If the verdicts agree, a page of them is drawn to `report`.
    """
    from situate.evidence.checking import verify

    return verify(Path(bundle), progress, None if report is None else Path(report))
