"""One person's care: recording, correcting and retracting what happens, from a call to a hospital's report."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID, uuid4

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.accounts.models import User
from okulo.api import grades
from okulo.api.reading_serializers import OedemaField, StrictDocument
from okulo.api.serializers import Document
from okulo.api.staff.base import CampaignView, DayField, call, chosen
from okulo.api.staff.lists import StepProgress
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, may
from okulo.campaigns.models import Scope
from okulo.campaigns.protocols import present_protocol
from okulo.care import facts
from okulo.care.models import Fact, NextStep
from okulo.care.referred_visits import ReferredVisit, referred_visits
from okulo.clinical.checks import CONTACTS
from okulo.clinical.context import ACUITIES
from okulo.clinical.examinations import ExaminedEye, Treatment
from okulo.clinical.findings import EyeFinding, Oedema, OtherFinding
from okulo.clinical.record import Happening
from okulo.clinical.schemes.scheme import Scheme
from okulo.clinical.steps import GRADED_KINDS
from okulo.common.errors import Refusal, RefusedError
from okulo.recall import calls
from okulo.screening.models import BOTH_EYES, Eye


class ExaminedEyeReport(StrictDocument):
    stage = fields.IntegerField(
        min_value=0,
        allow_null=True,
        required=False,
        help_text="As in a reading. Null means that the retina could not be seen. Leave it out if it was not graded.",
    )
    oedema = OedemaField(Oedema.choices(), default="")
    acuity = fields.ChoiceField(ACUITIES, required=False)
    treatments = fields.ListField(child=fields.ChoiceField(Treatment.choices()), default=list)
    others = fields.ListField(child=fields.ChoiceField(OtherFinding.choices()), default=list)


class FactDetails(StrictDocument):
    what = fields.ChoiceField(Happening.choices())
    on = DayField(required=False, help_text="When it happened. Today, unless given.")
    note = fields.CharField(max_length=1000, allow_blank=True, default="")
    day = DayField(required=False, help_text="Of an appointment or the hospital's next review, or when a step is due.")
    chosen_kind = fields.ChoiceField([kind.value for kind in GRADED_KINDS], required=False)
    facility = fields.UUIDField(required=False, help_text="For `assigned`, or a report on someone who has none.")
    owner = fields.CharField(required=False, help_text="For `assigned`: a username.")
    seen_early = fields.BooleanField(default=False, help_text="They were seen before the day of their appointment.")
    right = ExaminedEyeReport(required=False, help_text="For a hospital's report.")
    left = ExaminedEyeReport(required=False)


class NewFact(FactDetails):
    id = fields.UUIDField(required=False, help_text="Your own. The same id again records nothing.")


class CorrectedFact(FactDetails):
    why = fields.CharField(max_length=500)


class Retraction(StrictDocument):
    why = fields.CharField(max_length=500)


class CallResult(StrictDocument):
    id = fields.UUIDField(required=False, help_text="Your own. The same id again records nothing.")
    outcome = fields.ChoiceField([each.value for each in CONTACTS])
    note = fields.CharField(max_length=500, allow_blank=True, default="")
    version = fields.CharField(required=False, help_text="From the list of calls.")


class RecordedFact(Document):
    id = fields.UUIDField()
    what = fields.CharField()
    on = fields.SerializerMethodField()
    day = fields.DateField(allow_null=True)
    note = fields.CharField()
    by = fields.CharField(allow_null=True)
    facility = fields.UUIDField(source="facility_id", allow_null=True)
    eyes = fields.SerializerMethodField()
    retracted_at = fields.DateTimeField(allow_null=True)
    retraction = fields.CharField()

    def get_on(self, fact: Fact) -> str:
        return timezone.localdate(fact.at).isoformat()

    def get_eyes(self, fact: Fact) -> dict[str, Any]:
        return {
            each.eye: grades.describe_eye(each.finding(), each.scheme)
            | {"acuity": each.acuity, "treatments": each.treatments}
            for each in fact.eyes.all()
        }


class VisitOfReferral(Document):
    id = fields.UUIDField(source="visit.id")
    captured_at = fields.DateTimeField(source="visit.captured_at")
    eyes = fields.SerializerMethodField()
    pictures = fields.SerializerMethodField(help_text="The eye that each shows, by its capture's id.")

    def get_eyes(self, referred: ReferredVisit) -> dict[str, Any]:
        reading = referred.reading
        return grades.describe_findings(reading.findings(), reading.scheme) if reading else {}

    def get_pictures(self, referred: ReferredVisit) -> dict[str, str]:
        return {str(each.id): each.eye for each in referred.captures}


class Care(Document):
    fact = fields.UUIDField(allow_null=True, help_text="The one that this request recorded.")
    next_step = StepProgress(allow_null=True, help_text="Null if it is no longer yours to see.")
    recordable = fields.ListField(child=fields.CharField(), help_text="What you may record next.")
    history = RecordedFact(many=True, help_text="Newest first.")
    referred_visits = VisitOfReferral(many=True)


class CareView(CampaignView):
    scope = Scope.REFERRALS

    def visible_step(self, person_id: UUID) -> NextStep | None:
        return NextStep.objects.visible_to(self.user).filter(person=self.person(person_id)).for_lists().first()

    def step_of(self, person_id: UUID) -> NextStep:
        if step := self.visible_step(person_id):
            return step
        if NextStep.objects.filter(person=self.person(person_id)).hidden_from(self.user).exists():
            raise RefusedError(Refusal.conflict, _("This case is waiting for your own reading."))
        raise Http404

    def fact(self, fact_id: UUID) -> Fact:
        fact = get_object_or_404(Fact, id=fact_id)
        self.step_of(fact.person_id)
        return fact

    def care_of(self, person_id: UUID, recorded: Fact | None = None) -> Response:
        step = self.visible_step(person_id)
        care: dict[str, object] = {
            "fact": recorded and recorded.id,
            "next_step": step,
            "recordable": [],
            "history": [],
            "referred_visits": [],
        }
        # A token that only records calls is given no grades or hospital reports.
        if step and Scope.REFERRALS in self.token.scopes:
            log.record(Action.FOLLOW_UP_VIEWED, self.user, step.campaign_id, step.person_id)
            follows_up = may(self.user, Ability.follow_up, step.campaign_id)
            care |= {
                "recordable": facts.recordable_by(self.user, step),
                "history": list(facts.history_of(step, follows_up=follows_up)),
                "referred_visits": referred_visits(self.user, step),
            }
        return Response(Care(care).data)

    def entry(self, given: Mapping[str, Any]) -> facts.Entry:
        scheme = present_protocol(self.campaign).scheme
        entry = facts.Entry(
            what=Happening(given["what"]),
            facility=chosen(self.campaign.facility_set.filter(in_use=True), given, "facility"),
            owner=chosen(User.objects.filter(memberships__campaign=self.campaign), given, "owner", by="username"),
            eyes={eye.value: _examined(given[eye], eye, scheme) for eye in BOTH_EYES if eye in given},
            **{name: given[name] for name in ("id", "on", "note", "day", "chosen_kind", "seen_early") if name in given},
        )
        if entry.what == Happening.ASSIGNED and not (entry.facility or entry.owner):
            raise RefusedError(Refusal.invalid, _("Nothing was changed."))
        return entry


def _examined(given: Mapping[str, Any], eye: Eye, scheme: Scheme) -> ExaminedEye:
    stage = grades.stage_at(given.get("stage"), eye, scheme)
    finding = EyeFinding(
        gradable=stage is not None,
        stage=stage,
        oedema=given["oedema"] and str(scheme.macula_level(given["oedema"]).stored_as),
        others=given["others"],
        photographed="stage" in given,
    )
    return ExaminedEye(finding, given.get("acuity", ""), given["treatments"])


class Facts(CareView):
    @call("get_care", gives=Care)
    def get(self, _request: Request, person_id: UUID) -> Response:
        """Get a person's next step, its history, and the visits behind a referral."""
        return self.care_of(self.step_of(person_id).person_id)

    @call("record_fact", takes=NewFact, gives=Care)
    def post(self, request: Request, person_id: UUID) -> Response:
        """Record what has happened, such as an appointment, a hospital's report, a doctor's choice or a death."""
        step = self.step_of(person_id)
        return self.care_of(
            person_id, facts.record_fact(self.user, step.person, self.entry(NewFact.read(request.data)))
        )


class CorrectFact(CareView):
    @call("correct_fact", takes=CorrectedFact, gives=Care)
    def post(self, request: Request, fact_id: UUID) -> Response:
        """Replace a fact. The history keeps both."""
        fact = self.fact(fact_id)
        given = CorrectedFact.read(request.data)
        if not facts.is_correctable(fact):
            raise RefusedError(Refusal.invalid, _("Retract this, and record it afresh."))
        return self.care_of(fact.person_id, facts.correct_fact(self.user, fact, self.entry(given), given["why"]))


class RetractFact(CareView):
    @call("retract_fact", takes=Retraction, gives=Care)
    def post(self, request: Request, fact_id: UUID) -> Response:
        """Take back a fact. For a call, all else that it did is undone too."""
        fact = self.fact(fact_id)
        calls.retract_fact_or_call(self.user, fact, Retraction.read(request.data)["why"])
        return self.care_of(fact.person_id)


class RecordCall(CareView):
    scope = Scope.PLAN

    @call("record_call", takes=CallResult, gives=Care)
    def post(self, request: Request, person_id: UUID) -> Response:
        """Record how a call went. Whoever was spoken to counts as told of all its errands."""
        person = self.step_of(person_id).person
        given = CallResult.read(request.data)
        outcome = Happening(given["outcome"])
        made = calls.record_call(
            self.user, person, given.get("id", uuid4()), outcome, given["note"], given.get("version")
        )
        return self.care_of(person_id, made.fact)
