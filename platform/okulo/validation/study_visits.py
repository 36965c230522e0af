"""Opens a study's file names and grades, and puts them together."""

from collections.abc import Mapping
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
from okulo.validation.models import Progress, Study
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
    files = list(study.files.only("study", "sealed_about", "summary", "content_digest", "progress", "error"))
    about = [each.unseal_json("about") for each in files]
    identities = identify([FileFacts(PurePosixPath(each["path"]), _header(each), UNDATED) for each in about])
    sent = [
        SentFile(
            id=str(file.id),
            path=own["path"],
            summary=file.summary,
            content_digest=file.content_digest,
            has_arrived=file.progress != Progress.EXPECTED,
            error=file.error,
            reference=identity.reference or "",
            eye=identity.eye or "",
            day=identity.unclear_date or ("" if identity.taken_at == UNDATED else str(identity.day)),
        )
        for file, own, identity in zip(files, about, identities, strict=True)
    ]
    table = grades_of(study)
    return match(sent, table.rows if table else None, study.camera)


def _header(about: Mapping[str, Any]) -> Header:
    tags = about.get("tags", {})
    taken_at = tags.get("taken_at")
    return Header(**tags | {"taken_at": taken_at and datetime.fromisoformat(taken_at)})
