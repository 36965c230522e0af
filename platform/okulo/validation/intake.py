"""Taking in a study's files. The browser lists a folder first, so that what never arrives is known to be missing."""

import unicodedata
from collections.abc import Mapping
from pathlib import PurePosixPath
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import Sum
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.common.errors import Refusal, RefusedError
from okulo.common.image_files import is_clutter
from okulo.validation import studies, task_queue
from okulo.validation.models import Progress, Study, StudyFile, Task
from okulo.vault import keys, store

MOST_FILES = 20_000
# The browser waits while a study has this much unanalysed, so that an archive can't fill the disk that screening needs.
MOST_BYTES_WAITING = 1_000_000_000
# Tables and reports that are kept beside the photographs.
DOCUMENTS = {".xls", ".xlsm", ".ods", ".doc", ".docx", ".odt"}


def _id_of(study: Study, path: str) -> UUID:
    # A Mac and a PC spell the same accented letter differently.
    named = study.id.bytes + unicodedata.normalize("NFC", path).encode()
    return UUID(keys.keyed_digest("study file", named)[:32])


def is_no_photograph(path: str) -> bool:
    """Tells whether a file is a document, or belongs to the operating system."""
    file = PurePosixPath(path)
    is_hidden = any(part.startswith(".") for part in file.parts[1:-1])
    return is_hidden or file.suffix.lower() in DOCUMENTS or any(map(is_clutter, file.parts))


@keys.one_key()
@transaction.atomic
def expect_files(administrator: User, study: Study, sizes: Mapping[str, int]) -> list[str]:
    """Notes the size of each photograph in a folder by its path, and returns the paths that have yet to be sent."""
    study = _lock_for_more(administrator, study)
    paths = {_id_of(study, path): path for path in sizes}
    known = study.files.only("study", "size", "progress").in_bulk(paths)
    new = [StudyFile(id=key, study=study, size=sizes[path]) for key, path in paths.items() if key not in known]
    if study.files.count() + len(new) > MOST_FILES:
        raise RefusedError(Refusal.too_large, _("A study can hold no more than 20,000 files. Split the folder."))
    for file in new:
        file.seal_json("about", {"path": paths[file.id]})
    StudyFile.objects.bulk_create(new)
    changed = [file for file in known.values() if file.size != sizes[paths[file.id]]]
    studies.expect_again(study.files.filter(id__in=[file.id for file in changed]))
    for file in changed:
        file.size = sizes[paths[file.id]]
        file.progress = Progress.EXPECTED
    StudyFile.objects.bulk_update(changed, ["size"])
    wanted = [path for key, path in paths.items() if key not in known or known[key].progress == Progress.EXPECTED]
    if wanted:
        log.record(Action.STUDY_CHANGED, administrator, study.campaign_id, study.id, f"{len(wanted)} files offered")
    return wanted


def receive_file(administrator: User, study: Study, path: str, content: bytes) -> None:
    """Stores an expected file, sealed, for a worker to analyse. One that has already arrived changes nothing."""
    require(administrator, Ability.administer, study.campaign_id)
    file = study.files.filter(id=_id_of(study, path))
    if not file.exists():
        raise RefusedError(Refusal.conflict, _("This file was removed from the study. Choose the folder again."))
    waiting = study.files.filter(progress=Progress.WAITING).aggregate(size=Sum("size", default=0))["size"]
    if waiting > MOST_BYTES_WAITING:
        raise RefusedError(Refusal.busy)
    digest = keys.keyed_digest("study content", content)
    try:
        staged = store.stage(f"studies/{uuid4()}.sealed", content)
        with transaction.atomic():
            _lock_for_more(administrator, study)
            arrived = {"progress": Progress.WAITING, "stored_as": staged.name, "content_digest": digest}
            if file.filter(progress=Progress.EXPECTED).update(size=len(content), **arrived):
                store.commit(staged)
                task_queue.enqueue(Task(file_id=_id_of(study, path)))
            else:
                store.delete_after_commit([staged.name])
    except store.StoreUnavailableError as error:
        raise RefusedError(Refusal.unavailable) from error


def _lock_for_more(administrator: User, study: Study) -> Study:
    study = studies.lock_for_change(administrator, study)
    if not studies.can_analyse_more(study):
        raise RefusedError(Refusal.conflict, _("This study's model has been upgraded. Start again with the new one."))
    return study
