"""Opens a study's file names and grades, and puts them together."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.common.file_headers import Header
from okulo.common.file_identity import FileFacts, identify
from okulo.validation.matching import Matching, SentFile, match
from okulo.validation.models import Progress, Study, StudyFile
from okulo.validation.studies import grades_of

# Stands for the time at which a file was modified, which in an archive is only when it was last copied.
UNDATED = datetime(1980, 6, 1, 12, tzinfo=UTC)


def open_matching(administrator: User, study: Study) -> Matching:
    """Gives a study's visits to someone who will see their names."""
    require(administrator, Ability.administer, study.campaign_id)
    log.record(Action.STUDY_VIEWED, administrator, study.campaign_id, study.id)
    return matching_of(study)


def matching_of(study: Study) -> Matching:
    """Gives a study's visits as its files and grades now stand."""
    files = list(study.files.only("study", "summary", "content_digest", "progress", "error"))
    names = _names_of(study, files)
    sent = [
        SentFile(
            id=str(file.id),
            summary=file.summary,
            content_digest=file.content_digest,
            has_arrived=file.progress != Progress.EXPECTED,
            error=file.error,
            **names[str(file.id)],
        )
        for file in files
        if str(file.id) in names
    ]
    table = grades_of(study)
    return match(sent, table.rows if table else None, study.camera)


def _names_of(study: Study, files: Sequence[StudyFile]) -> dict[str, Any]:
    """Gives each file's path, person, side and day. They are slow to work out, so are kept once no file is waiting."""
    names = study.unseal_json("names")
    if names.keys() == {str(file.id) for file in files}:
        return names
    about = {str(each.id): each.unseal_json("about") for each in study.files.only("study", "sealed_about")}
    facts = [
        FileFacts(PurePosixPath(each["path"]), Header.from_json(each.get("tags", {})), UNDATED)
        for each in about.values()
    ]
    identities = identify(facts)
    names = {
        key: {
            "path": own["path"],
            "reference": identity.reference or "",
            "eye": identity.eye or "",
            "day": identity.unclear_date or ("" if identity.taken_at == UNDATED else str(identity.day)),
        }
        for (key, own), identity in zip(about.items(), identities, strict=True)
    }
    if all(file.progress != Progress.WAITING for file in files):
        study.seal_json("names", names)
        Study.objects.filter(id=study.id, changed_at=study.changed_at).update(sealed_names=study.sealed_names)
    return names
