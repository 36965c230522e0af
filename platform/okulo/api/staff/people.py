"""The register: adding and correcting people, merging doubles, erasure and a person's own copy."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.api.reading_serializers import StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import CampaignView, DayField, Paged, Paging, call, download, page_of
from okulo.api.staff_serializers import NextStepState, PastVisit
from okulo.campaigns.models import Scope
from okulo.care.shown_steps import step_shown_to
from okulo.common.errors import Refusal, RefusedError
from okulo.exchange.streams import zip_chunks
from okulo.people import matching, registering
from okulo.people.corrections import correct_identity
from okulo.people.details import LABELS, MOST_PHONES
from okulo.people.identity import lock_person, open_identity
from okulo.people.models import Person
from okulo.privacy import erasure, merging
from okulo.privacy.own_copy import files_about

OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}


class RegisterDetails(StrictDocument):
    name = fields.CharField()
    reference = fields.CharField(**OPTIONAL, help_text="The record number.")
    sex = fields.CharField(**OPTIONAL, help_text="`female`, `male` or `other`.")
    date_of_birth = DayField(**OPTIONAL)
    year_of_birth = fields.IntegerField(**OPTIONAL, help_text="Where the date is not known.")
    phone = fields.CharField(**OPTIONAL)
    other_phones = fields.ListField(child=fields.CharField(), max_length=MOST_PHONES, **OPTIONAL)
    email = fields.CharField(**OPTIONAL)
    village = fields.CharField(**OPTIONAL)
    home_clinic = fields.UUIDField(**OPTIONAL, help_text="A site's id.")
    language = fields.CharField(**OPTIONAL)
    messages = fields.CharField(**OPTIONAL, help_text="`yes` or `no`.")
    diabetes = fields.CharField(**OPTIONAL, help_text="`type_1`, `type_2`, `gestational` or `other`.")
    diabetes_since = fields.IntegerField(**OPTIONAL, help_text="A year.")
    last_screened_on = DayField(**OPTIONAL, help_text="A screening elsewhere.")


class ChangedDetails(RegisterDetails):
    name = fields.CharField(required=False)


class NewPerson(RegisterDetails):
    ticket = fields.UUIDField(required=False, help_text="Your own. The same ticket again adds nobody.")
    anyway = fields.BooleanField(default=False, help_text="Adds them even if they may be registered already.")


class PersonRecord(Document):
    id = fields.UUIDField()
    code = fields.CharField()
    status = fields.CharField()
    details = fields.DictField(help_text="As they are sent, and `unchecked` for any that came in unusable.")
    visits = PastVisit(many=True, help_text="Newest first.")
    next_step = NextStepState(allow_null=True)


class Pair(StrictDocument):
    first = fields.UUIDField()
    second = fields.UUIDField()


class PossibleDouble(Document):
    id = fields.IntegerField()
    earlier = fields.UUIDField(source="earlier_id")
    later = fields.UUIDField(source="later_id")


class PossibleDoubles(Paged):
    results = PossibleDouble(many=True)


class DoubleSettled(StrictDocument):
    same_person = fields.BooleanField(help_text="True merges them under the earlier code.")
    from_later = fields.ListField(
        child=fields.ChoiceField(list(LABELS)), default=list, help_text="The details to take from the later one."
    )


class MergeUndone(StrictDocument):
    theirs = fields.ListField(
        child=fields.UUIDField(), max_length=500, default=list, help_text="Later visits and facts that are the other's."
    )


class Erasure(StrictDocument):
    code = fields.CharField(max_length=40, help_text="The person's code, to confirm.")


def _with_changes(known: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Gives the details to store. A null clears one, and a birth given one way replaces the other."""
    changed = {
        name: str(value) if isinstance(value, UUID) or hasattr(value, "isoformat") else value
        for name, value in given.items()
    }
    births = dict.fromkeys(("date_of_birth", "year_of_birth"))
    if any(changed.get(name) for name in births):
        changed = births | changed
    unchecked = {name: text for name, text in known.get("unchecked", {}).items() if name not in changed}
    return {name: value for name, value in {**known, **changed, "unchecked": unchecked}.items() if value}


class RegisterView(CampaignView):
    scope = Scope.REGISTER
    scope_to_read = Scope.READ_PEOPLE

    def record_of(self, person_id: UUID, status: int = 200) -> Response:
        person = self.person(person_id)
        record = {
            "id": person.id,
            "code": person.code,
            "status": person.status,
            "details": open_identity(self.user, person),
            "visits": person.visits.order_by("-captured_at"),
            "next_step": step_shown_to(self.user, person),
        }
        return Response(PersonRecord(record).data, status)


class People(RegisterView):
    @call("add_person", takes=NewPerson, gives=PersonRecord, status=201)
    def post(self, request: Request) -> Response:
        """Add a person. If they may be registered already, the answer is `conflict`, with those ids as `known`."""
        given = NewPerson.read(request.data)
        person_id = registering.id_from_ticket(self.campaign, given.pop("ticket", None) or uuid4())
        is_sure = given.pop("anyway") or self.campaign.people.filter(id=person_id).exists()
        identity = _with_changes({}, given)
        if not is_sure and (known := registering.already_registered(self.user, self.campaign, identity)):
            message = _("They may be registered already. Look at those who are “known”, or send “anyway”.")
            raise RefusedError(Refusal.conflict, message, known=[match.person.id for match in known])
        return self.record_of(registering.register_person(self.user, self.campaign, identity, person_id).id, 201)


class OnePerson(RegisterView):
    @call("get_person", gives=PersonRecord)
    def get(self, _request: Request, person_id: UUID) -> Response:
        """Get a person's details, visits and next step."""
        return self.record_of(person_id)

    @call("change_person", takes=ChangedDetails, gives=PersonRecord)
    def patch(self, request: Request, person_id: UUID) -> Response:
        """Change some of a person's details. A null clears one."""
        with transaction.atomic():
            person = lock_person(self.person(person_id).id)
            identity = _with_changes(person.unseal_json("identity"), ChangedDetails.read(request.data))
            correct_identity(self.user, person, identity)
        return self.record_of(person_id)


class Duplicates(RegisterView):
    @call("list_duplicates", query=Paging, gives=PossibleDoubles)
    def get(self, _request: Request) -> Response:
        """List the pairs of registrations that may be one person."""
        pairs, more = page_of(self.campaign.duplicates.order_by("id"), self.query(Paging)["page"])
        return Response(PossibleDoubles({"results": pairs, "more": more}).data)

    @call("propose_duplicate", takes=Pair, gives=PossibleDouble)
    def post(self, request: Request) -> Response:
        """Flag two people who may be one."""
        given = Pair.read(request.data)
        pair = merging.propose(self.user, self.person(given["first"]), self.person(given["second"]))
        return Response(PossibleDouble(pair).data)


class OneDuplicate(RegisterView):
    @call("settle_duplicate", takes=DoubleSettled, gives=PersonRecord)
    def post(self, request: Request, duplicate_id: int) -> Response:
        """Merge a pair, or keep them apart. The answer is the earlier of them."""
        pair = get_object_or_404(self.campaign.duplicates, id=duplicate_id)
        given = DoubleSettled.read(request.data)
        if given["same_person"]:
            merging.merge(self.user, pair, given["from_later"])
        else:
            merging.keep_apart(self.user, pair)
        return self.record_of(pair.earlier_id)


class UndoMerge(RegisterView):
    @call("undo_merge", takes=MergeUndone, gives=PersonRecord)
    def post(self, request: Request, person_id: UUID) -> Response:
        """Undo the last merge into a person. The answer is whoever had been merged."""
        merge = merging.last_merge(self.person(person_id))
        if merge is None:
            raise RefusedError(Refusal.stale, _("There is no merge here that can be undone."))
        since = {row.id for rows in merging.added_since(merge) for row in rows}
        theirs = since.intersection(MergeUndone.read(request.data)["theirs"])
        return self.record_of(merging.undo_merge(self.user, merge, theirs).id)


class Erase(CampaignView):
    scope = Scope.ADMINISTER

    @call("erase_person", takes=Erasure)
    def post(self, request: Request, person_id: UUID) -> Response:
        """Erase, for good, the identity and images of someone who has withdrawn consent."""
        person = self.person(person_id)
        if not Person.objects.filter(matching.with_code(Erasure.read(request.data)["code"]), id=person.id).exists():
            raise RefusedError(Refusal.invalid, _("Nothing was erased. Type the person's code to confirm."))
        erasure.withdraw_consent(self.user, person)
        return Response(status=204)


class OwnCopy(CampaignView):
    scope = Scope.ADMINISTER

    @call("copy_person", gives="application/zip")
    def post(self, _request: Request, person_id: UUID) -> HttpResponseBase:
        """Get everything that is held about a person, for them to take away."""
        person = self.person(person_id)
        return download(f"{person.code}.zip", zip_chunks(files_about(self.user, person)), "application/zip")
