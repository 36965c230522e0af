"""Keeps an uploaded roster while it is previewed and imported. A large one is worked on by a chore, not a request."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.accounts.throttle import CLOCK_SKEW
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.common.errors import OperatorError, Refusal, RefusedError
from okulo.exchange.roster import report
from okulo.exchange.roster.importing import Roster
from okulo.exchange.roster.report import Summary
from okulo.exchange.roster.rows import Row
from okulo.exchange.roster.sheet import Options
from okulo.exchange.roster.turns import BusyError, turn_to_import
from okulo.people.models import DraftStage, RosterDraft

DRAFT_LIFETIME = timedelta(hours=6)
# A file up to this size takes about a second.
DONE_AT_ONCE = 100_000
WAITING = (DraftStage.TO_PREVIEW, DraftStage.TO_IMPORT)


def save_draft(coordinator: User, campaign: Campaign, content: bytes) -> RosterDraft:
    """Keeps a file, and has it previewed."""
    require(coordinator, Ability.coordinate, campaign.id)
    draft = RosterDraft(campaign=campaign, size=len(content))
    draft.seal("file", content)
    draft.save()
    _ask(coordinator, draft, DraftStage.TO_PREVIEW)
    return draft


def preview_again(coordinator: User, draft: RosterDraft, options: Options) -> None:
    _ask(coordinator, draft, DraftStage.TO_PREVIEW, options=asdict(options))


def import_draft(coordinator: User, draft: RosterDraft) -> None:
    """Has a previewed file imported. Asking twice changes nothing."""
    if draft.stage in {DraftStage.TO_IMPORT, DraftStage.IMPORTED}:
        return
    if draft.stage != DraftStage.PREVIEWED or not report.unpack(draft.unseal("report"))[0].has_names:
        raise RefusedError(Refusal.invalid, _("Nothing was imported. Put the file right first."))
    _ask(coordinator, draft, DraftStage.TO_IMPORT)


def open_report(coordinator: User, draft: RosterDraft, tag: str, start: int, count: int) -> tuple[Summary, list[Row]]:
    require(coordinator, Ability.coordinate, draft.campaign_id)
    log.record(Action.ROSTER_VIEWED, coordinator, draft.campaign_id, draft.id)
    return report.unpack(draft.unseal("report"), tag, start, count)


def _ask(coordinator: User, draft: RosterDraft, stage: DraftStage, **changes: object) -> None:
    require(coordinator, Ability.coordinate, draft.campaign_id)
    undecided = RosterDraft.objects.filter(id=draft.id, stage__in=(DraftStage.TO_PREVIEW, DraftStage.PREVIEWED))
    asked = {"asked_by": coordinator, "language": translation.get_language(), "requests": F("requests") + 1}
    if not undecided.update(stage=stage, progress=0, **asked, **changes):
        raise RefusedError(Refusal.stale, _("This roster has been imported already."))
    draft.refresh_from_db()
    if draft.size <= DONE_AT_ONCE:
        _work_on(draft)


def work_on_drafts() -> None:
    """Previews and imports what is waiting. An import that a restart cut short is finished here too."""
    waiting = RosterDraft.objects.filter(stage__in=WAITING).exclude(asked_by=None)
    for draft_id in list(waiting.order_by("created_at").values_list("id", flat=True)):
        if draft := waiting.filter(id=draft_id).first():
            _work_on(draft)


def _work_on(draft: RosterDraft) -> None:
    # Matches nothing once the work is done, or the user has asked for something else.
    as_asked = RosterDraft.objects.filter(id=draft.id, requests=draft.requests, stage=draft.stage)
    # While another import runs, this one stays waiting for the chore.
    with translation.override(draft.language), suppress(BusyError):
        try:
            if draft.stage == DraftStage.TO_IMPORT:
                _import(draft, as_asked)
            else:
                roster = _read(draft)
                _follow(roster.preview(), as_asked)
                _finish(draft, as_asked, DraftStage.PREVIEWED, report.pack(roster.summary(), roster.rows))
        except BusyError:
            raise
        except (OperatorError, RefusedError) as error:
            _finish(draft, as_asked, DraftStage.PREVIEWED, report.pack(Summary(error=_(str(error)))))
        except Exception:
            failure = Summary(error=_("This stopped part of the way. Nothing is lost: read the file again."))
            _finish(draft, as_asked, DraftStage.PREVIEWED, report.pack(failure))
            raise


def _import(draft: RosterDraft, as_asked: QuerySet[RosterDraft]) -> None:
    roster = _read(draft)
    with turn_to_import(draft.campaign) as renew_turn:
        if as_asked.exists():
            _follow(roster.carry_out(renew_turn, draft.id), as_asked)
            _finish(draft, as_asked, DraftStage.IMPORTED, report.pack(roster.summary(), roster.rows), sealed_file=None)


def _read(draft: RosterDraft) -> Roster:
    return Roster(draft.asked_by, draft.campaign, draft.unseal("file"), Options(**draft.options))


def _follow(shares: Iterator[float], as_asked: QuerySet[RosterDraft]) -> None:
    shown = 0
    for share in shares:
        # In steps, since each one has SQLite write the whole file's row again.
        if share * 100 >= shown + 10:
            shown = int(share * 100)
            as_asked.update(progress=shown)


def _finish(
    draft: RosterDraft, as_asked: QuerySet[RosterDraft], stage: DraftStage, packed: bytes, **changes: object
) -> None:
    draft.seal("report", packed)
    as_asked.update(stage=stage, sealed_report=draft.sealed_report, **changes)


def drop_old_drafts() -> None:
    now = timezone.now()
    old = RosterDraft.objects.exclude(created_at__range=(now - DRAFT_LIFETIME, now + CLOCK_SKEW))
    old.exclude(stage=DraftStage.TO_IMPORT).delete()
