"""The exports that an administrator can ask for. Each is recorded before its first byte leaves."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.utils.functional import Promise
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.exchange.dicom import dicom_files
from okulo.exchange.fhir import visit_bundle
from okulo.exchange.research import research_files
from okulo.exchange.streams import csv_chunks, xlsx_chunks, zip_chunks
from okulo.exchange.visit_table import visit_rows
from okulo.grading.models import Case
from okulo.people.identity import open_identity, readable_identity
from okulo.screening.models import Visit
from okulo.vault.keys import check_keys_present


@dataclass(frozen=True)
class Export:
    """`items` yields the rows or files, so that a caller can count them on their way to `write`."""

    label: Promise | str
    file_name: str
    items: Callable[[Campaign], Iterable[Any]]
    write: Callable[[Iterable[Any]], Iterator[bytes]]
    has_record_numbers: bool = False
    # Yields the same items with each person's record number, where that is a choice.
    numbered_items: Callable[[Campaign], Iterable[Any]] | None = None


def _visits(campaign: Campaign, *related: str) -> Iterator[Visit]:
    return campaign.visits.filter(erased=False).prefetch_related("captures", *related).iterator(200)


def _with_numbers(campaign: Campaign, *related: str, numbered: bool) -> Iterator[tuple[Visit, str]]:
    for visit in _visits(campaign, *related, *(["person"] if numbered else [])):
        yield visit, readable_identity(visit.person).get("reference") or "" if numbered else ""


def _bundles(campaign: Campaign, *, numbered: bool = False) -> Iterator[bytes]:
    related = ("case", "final_grades__reading__eyes", "step__facility")
    for visit, reference in _with_numbers(campaign, *related, numbered=numbered):
        bundle = visit_bundle(visit, with_images=False, identity={"reference": reference})
        yield json.dumps(bundle).encode() + b"\n"


def _dicom(campaign: Campaign, *, numbered: bool = False) -> Iterator[tuple[str, bytes]]:
    for visit, reference in _with_numbers(campaign, numbered=numbered):
        yield from dicom_files(visit, reference)


EXPORTS = {
    "csv": Export(_("Visits, as CSV"), "visits.csv", visit_rows, csv_chunks, has_record_numbers=True),
    "xlsx": Export(_("Visits, as XLSX"), "visits.xlsx", visit_rows, xlsx_chunks, has_record_numbers=True),
    "fhir": Export(
        _("FHIR R4 bundles, one a line, without the images"),
        "visits.ndjson",
        _bundles,
        iter,
        numbered_items=partial(_bundles, numbered=True),
    ),
    "dicom": Export(
        _("Photographs, as DICOM"), "dicom.zip", _dicom, zip_chunks, numbered_items=partial(_dicom, numbered=True)
    ),
    "research": Export(_("A de-identified research set, for training"), "research.zip", research_files, zip_chunks),
}


def start_export(
    administrator: User | None, campaign: Campaign, kind: str, *, record_numbers: bool = False
) -> Iterable[Any]:
    """With no administrator, it is whoever runs the server's own command line."""
    if administrator:
        require(administrator, Ability.administer, campaign.id)
    export = EXPORTS[kind]
    items = export.numbered_items if record_numbers and not export.has_record_numbers else export.items
    if items is None:
        raise RefusedError(Refusal.invalid, gettext("The research set never holds record numbers."))
    if record_numbers or export.has_record_numbers:
        check_keys_present()
        log.record(Action.RECORD_NUMBERS_EXPORTED, administrator or log.SYSTEM, campaign.id, campaign.id, kind)
    log.record(Action.EXPORTED, administrator or log.SYSTEM, campaign.id, campaign.id, kind)
    return items(campaign)


def export_visit_as_fhir(user: User, visit: Visit) -> bytes:
    """With the person's name, since a hospital must match it to its own record."""
    if Case.objects.blind_to(user).filter(visit=visit).exists():
        raise RefusedError(Refusal.conflict, gettext("This case is waiting for your own reading."))
    identity = open_identity(user, visit.person)
    log.record(Action.EXPORTED, user, visit.campaign_id, visit.id, "fhir")
    return json.dumps(visit_bundle(visit, identity=identity), ensure_ascii=False).encode()


def export_visit_as_dicom(user: User, visit: Visit) -> Iterator[bytes]:
    require(user, Ability.follow_up, visit.campaign_id)
    log.record(Action.EXPORTED, user, visit.campaign_id, visit.id, "dicom")
    return zip_chunks(dicom_files(visit))
