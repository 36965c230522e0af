"""The lists of people: next steps, calls to make, and the failsafe's."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _
from rest_framework import serializers as fields
from rest_framework.request import Request
from rest_framework.response import Response

from okulo.accounts.models import User
from okulo.api.serializers import Document
from okulo.api.staff.base import CampaignView, DayField, Paged, Paging, call, chosen, page_of
from okulo.api.staff_serializers import NextStepState
from okulo.campaigns.access import Ability, may, require
from okulo.campaigns.models import Scope
from okulo.care.models import NextStep
from okulo.common.errors import Refusal, RefusedError
from okulo.grading.models import Case
from okulo.people.models import Person
from okulo.people.name_lists import open_for_screen
from okulo.people.phones import phones_of
from okulo.recall import step_lists
from okulo.recall.briefs import briefs_of
from okulo.recall.call_lists import CallOrder, call_lists
from okulo.recall.filters import ListFilter
from okulo.reporting.failsafe import checks


class Narrowing(Paging):
    clinic = fields.UUIDField(required=False, help_text="A site's id.")
    hospital = fields.UUIDField(required=False, help_text="A facility's id.")
    owner = fields.CharField(required=False, help_text="A username.")
    since = DayField(required=False)
    until = DayField(required=False)


class ListQuery(Narrowing):
    list = fields.CharField(required=False, help_text="One of the `lists` that the answer names.")


class NamedPerson(Document):
    id = fields.UUIDField()
    code = fields.CharField()
    name = fields.CharField(allow_null=True, help_text="Null if erased, or if you may yet have to read their visit.")
    reference = fields.CharField(allow_null=True)
    phones = fields.ListField(child=fields.CharField())


class StepProgress(NextStepState):
    status = fields.CharField()
    provisional = fields.BooleanField()
    visit = fields.UUIDField(source="visit_id", allow_null=True)
    clinic = fields.UUIDField(source="clinic_id", allow_null=True)
    facility = fields.UUIDField(source="facility_id", allow_null=True)
    appointment_on = fields.DateField(allow_null=True)
    failed_attempts = fields.IntegerField()
    owner = fields.CharField(allow_null=True)


class ListedStep(Document):
    person = NamedPerson()
    next_step = StepProgress()


class PageOfAList(Paged):
    lists = fields.DictField(child=fields.CharField(), help_text="The title of each list, by its name.")


class ListedSteps(PageOfAList):
    results = ListedStep(many=True)


class CallToMake(ListedStep):
    errands = fields.ListField(child=fields.CharField(), help_text="What the call is for.")
    version = fields.CharField(help_text="Send it with the call's result, which is refused if there is newer news.")


class CallsToMake(PageOfAList):
    results = CallToMake(many=True)


class WaitingCase(Document):
    visit = fields.UUIDField(source="visit_id")
    code = fields.CharField(source="visit.code")
    priority = fields.IntegerField(help_text="From 0, urgent, to 3, standard.")
    awaited_read = fields.CharField()
    captured_at = fields.DateTimeField()


class FailsafeList(ListedSteps):
    cases = WaitingCase(many=True, help_text="In place of `results`, for a list of unread cases.")
    not_empty = fields.ListField(child=fields.CharField(), help_text="The lists that have anyone on them.")


def named(user: User, people: Sequence[Person], list_name: str) -> dict[UUID, dict[str, object]]:
    """Names people whom the user may see, by id, and has the audit log say so."""
    identities = open_for_screen(user, people, f"{list_name}, by token")
    return {person.id: _described(person, identities[person.id]) for person in people}


def _described(person: Person, identity: Mapping[str, Any]) -> dict[str, object]:
    details = {"name": identity.get("name"), "reference": identity.get("reference"), "phones": phones_of(identity)}
    return {"id": person.id, "code": person.code, **details}


def listed_steps(user: User, steps: Sequence[NextStep], list_name: str) -> list[dict[str, object]]:
    names = named(user, step_lists.people_to_name(user, steps), list_name)
    return [{"person": names.get(step.person_id) or _described(step.person, {}), "next_step": step} for step in steps]


class ListView(CampaignView):
    def narrowed(self, given: Mapping[str, Any]) -> ListFilter:
        return ListFilter(
            clinic=chosen(self.campaign.site_set.all(), given, "clinic"),
            hospital=chosen(self.campaign.facility_set.all(), given, "hospital"),
            owner=chosen(User.objects.filter(memberships__campaign=self.campaign), given, "owner", by="username"),
            since=given.get("since"),
            until=given.get("until"),
            campaign_id=self.campaign.id,
        )


def list_named(given: Mapping[str, Any], names: Iterable[str], usual: str) -> str:
    name: str = given.get("list", usual)
    if name not in {*names, usual}:
        raise RefusedError(Refusal.invalid, _("There is no such list. Use: %(names)s.") % {"names": ", ".join(names)})
    return name


class NextSteps(ListView):
    scope = Scope.REFERRALS

    @call("list_next_steps", query=ListQuery, gives=ListedSteps)
    def get(self, _request: Request) -> Response:
        """List the referrals, or another list of next steps. Hospital staff get those of their own facility."""
        given = self.query(ListQuery)
        follows_up = may(self.user, Ability.follow_up, self.campaign.id)
        lists = step_lists.LISTS if follows_up else step_lists.HOSPITAL_LISTS
        name = list_named(given, lists, "referrals")
        _label, condition = lists[name]
        steps = NextStep.objects.visible_to(self.user).filter(self.narrowed(given).of_steps(), condition).for_lists()
        page, more = page_of(step_lists.in_order(name, steps), given["page"])
        titles = {each: label for each, (label, _condition) in lists.items()}
        return Response(
            ListedSteps({"results": listed_steps(self.user, page, name), "more": more, "lists": titles}).data
        )


class Calls(ListView):
    scope = Scope.PLAN

    @call("list_calls", query=ListQuery, gives=CallsToMake)
    def get(self, _request: Request) -> Response:
        """List who to ring, the most pressing first: for every reason, or for one."""
        given = self.query(ListQuery)
        lists = call_lists(self.user, self.narrowed(given))
        name = list_named(given, lists, "")
        ids, more = page_of(CallOrder([lists[name]] if name else list(lists.values())), given["page"])
        briefs = briefs_of(self.user, ids)
        names = named(self.user, [brief.step.person for brief in briefs], "calls")
        results = [
            {
                "person": names[each.step.person_id],
                "next_step": each.step,
                "errands": each.errands,
                "version": each.version,
            }
            for each in briefs
        ]
        titles = {name: each.label for name, each in lists.items()}
        return Response(CallsToMake({"results": results, "more": more, "lists": titles}).data)


class Failsafe(ListView):
    scope = Scope.REFERRALS

    @call("list_failsafe", query=ListQuery, gives=FailsafeList)
    def get(self, _request: Request) -> Response:
        """List what is overdue or stuck. With no list named, it is the first that has anyone on it."""
        require(self.user, Ability.follow_up, self.campaign.id)
        given = self.query(ListQuery)
        lists = checks(self.user, self.narrowed(given))
        not_empty = [name for name, check in lists.items() if check.rows.values("pk")[:1]]
        name = list_named(given, lists, next(iter(not_empty), "unread"))
        page, more = page_of(lists[name].rows, given["page"])
        of_cases = lists[name].rows.model is Case
        answer = {
            "results": [] if of_cases else listed_steps(self.user, page, name),
            "cases": page if of_cases else [],
            "more": more,
            "lists": {name: check.label for name, check in lists.items()},
            "not_empty": not_empty,
        }
        return Response(FailsafeList(answer).data)
