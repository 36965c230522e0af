"""Settling whether two registrations are one person, and undoing a merge that was a mistake."""

from collections.abc import Collection
from datetime import date
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care import facts, notices, telling
from okulo.care.models import Fact, NextStep
from okulo.clinical.record import Happening
from okulo.common.errors import Refusal, RefusedError
from okulo.people.filling_in import fill_in
from okulo.people.identity import Identity, lock_people, refuse_if_erased, set_identity
from okulo.people.models import Duplicate, Merge, Person
from okulo.people.signals import announce_change
from okulo.recall import attendance
from okulo.screening.models import Visit


@transaction.atomic
def merge(user: User, duplicate: Duplicate, details_from_later: Collection[str] = ()) -> Person:
    """Joins two records under the earlier code. Both codes go on working.

    The earlier registration keeps its details, except those named, and gains any that it lacked, and every phone.
    """
    require(user, Ability.follow_up, duplicate.campaign_id)
    kept, alias = lock_people([duplicate.earlier_id, duplicate.later_id])
    refuse_if_erased(kept)
    refuse_if_erased(alias)
    _settle(duplicate)
    if kept != alias:
        join_records(user, kept, alias, details_from_later)
    return kept


def join_records(user: User, kept: Person, alias: Person, details_from_later: Collection[str] = ()) -> None:
    """Does the work of `merge` on two locked people, for a caller that has checked the user's right to."""
    _keep_sooner_appointment(user, [kept, alias])
    join(user, kept, alias, details_from_later)


def join(user: User, kept: Person, alias: Person, details_from_later: Collection[str] = ()) -> Person:
    """Makes one record of two people who are locked. The caller has checked that the user may."""
    before = kept.unseal_json("identity")
    other = alias.unseal_json("identity")
    joint = _joint_details(before, other, details_from_later)
    _remember(kept, alias, {"before": before, "after": joint})
    _move(alias.visits.all(), alias.facts.all(), to=kept)
    attendance.give_bookings(alias, kept)
    Person.objects.filter(Q(id=alias.id) | Q(merged_into=alias)).update(merged_into=kept, last_visit_at=None)
    set_identity(kept, joint)
    kept.invited |= alias.invited
    _save_with_last_visit(kept)
    log.record(Action.PEOPLE_MERGED, user, kept.campaign_id, kept.id, f"with participant {alias.id}")
    announce_change([kept.id, alias.id])
    attendance.match_again(kept)
    notices.drop_outdated(NextStep.objects.get(person=kept))
    return kept


def _joint_details(earlier: Identity, later: Identity, from_later: Collection[str]) -> dict[str, object]:
    """Gives the details of a merged person. A refusal of messages stands, whichever registration made it."""
    chosen = {name: later[name] for name in from_later if later.get(name)}
    return fill_in(fill_in({**earlier, **chosen}, later)[0], earlier)[0]


def _keep_sooner_appointment(user: User, people: list[Person]) -> None:
    """Records the sooner appointment again, since in one record whatever was entered last would overrule it."""
    booked = [step for step in NextStep.objects.filter(person__in=people) if telling.has_appointment(step)]
    if not booked or not all(person.facts.exists() for person in people):
        return
    sooner = min(booked, key=lambda step: step.appointment_on or date.max)
    entry = facts.Entry(Happening.BOOKED, day=sooner.appointment_on, note=_("Kept when two records were merged."))
    facts.record_fact(user, sooner.person, entry)


def _remember(kept: Person, alias: Person, identities: dict[str, object]) -> None:
    record = Merge(
        kept=kept,
        alias=alias,
        number=kept.merges.count(),
        kept_was_invited=kept.invited,
        brought=_ids(
            alias.visits.all(), alias.facts.all(), alias.aliases.all(), alias.notices.all(), alias.bookings.all()
        ),
        had=_ids(kept.visits.all(), kept.facts.all()),
    )
    record.seal_json("identities", identities)
    record.save(force_insert=True)


def last_merge(person: Person) -> Merge | None:
    """Gives the merge that can be undone now. Several are undone one at a time, the newest first."""
    return person.merges.order_by("number").last()


def added_since(record: Merge) -> tuple[QuerySet[Visit], QuerySet[Fact]]:
    """Gives the visits and facts that came after a merge, which could belong to either person."""
    known = [*record.brought, *record.had]
    return record.kept.visits.exclude(id__in=known).order_by("captured_at"), record.kept.facts.exclude(id__in=known)


@transaction.atomic
def undo_merge(user: User, record: Merge, also_theirs: Collection[UUID] = ()) -> Person:
    """Gives the merged person their own record back, with whichever later visits and facts are named. Returns them."""
    require(user, Ability.follow_up, record.kept.campaign_id)
    [kept] = lock_people([record.kept_id])
    refuse_if_erased(kept)
    if kept.id != record.kept_id or last_merge(kept) != record:
        raise RefusedError(Refusal.stale)
    theirs = [*record.brought, *also_theirs]
    alias = Person.objects.select_for_update(no_key=True).get(id=record.alias_id)
    _move(kept.visits.filter(id__in=theirs), kept.facts.filter(id__in=theirs), to=alias)
    kept.notices.filter(Q(id__in=record.brought) | Q(visit__person=alias)).update(person=alias, is_current=False)
    kept.bookings.filter(id__in=record.brought).update(person=alias)
    kept.aliases.filter(id__in=record.brought).update(merged_into=alias)
    alias.merged_into = None
    _save_with_last_visit(alias)

    identities = record.unseal_json("identities")
    now = kept.unseal_json("identity")
    corrected_since = {name: value for name, value in now.items() if value != identities["after"].get(name)}
    set_identity(kept, identities["before"] | corrected_since)
    kept.invited = record.kept_was_invited
    _save_with_last_visit(kept)
    record.delete()
    for person, other in ((kept, alias), (alias, kept)):
        log.record(Action.MERGE_UNDONE, user, kept.campaign_id, person.id, f"from participant {other.id}")
    joint = NextStep.objects.get(person=kept)
    announce_change([kept.id, alias.id])
    for person in (kept, alias):
        attendance.match_again(person)
        notices.drop_outdated(NextStep.objects.get(person=person))
    telling.correct_patient(joint, NextStep.objects.get(person=alias))
    return alias


def _move(visits: QuerySet[Visit], recorded: QuerySet[Fact], *, to: Person) -> None:
    visits.update(person=to)
    recorded.update(person=to)


def _ids(*rows: QuerySet[Any]) -> list[str]:
    return [str(each) for kind in rows for each in kind.values_list("id", flat=True)]


def _save_with_last_visit(person: Person) -> None:
    person.last_visit_at = person.visits.aggregate(at=Max("captured_at"))["at"]
    person.save()


@transaction.atomic
def keep_apart(user: User, duplicate: Duplicate) -> None:
    require(user, Ability.follow_up, duplicate.campaign_id)
    _settle(duplicate)
    log.record(Action.PEOPLE_DIFFER, user, duplicate.campaign_id, duplicate.earlier_id, f"{duplicate.later_id}")


@transaction.atomic
def propose(user: User, first: Person, second: Person) -> Duplicate:
    """For a pair that no detail matched, such as a name spelt two ways."""
    require(user, Ability.follow_up, first.campaign_id)
    first, second = lock_people([first.id, second.id])
    if first == second or first.campaign_id != second.campaign_id or first.erased_at or second.erased_at:
        raise RefusedError(Refusal.invalid, _("Give the code of another person in this campaign."))
    earlier, later = sorted((first, second), key=lambda each: each.created_at)
    flagged = Duplicate.objects.filter(earlier=earlier, later=later).first()
    return flagged or Duplicate.objects.create(campaign_id=first.campaign_id, earlier=earlier, later=later)


def pairs_of(person: Person) -> QuerySet[Duplicate]:
    """Returns the undecided pairs that hold any of a person's registrations."""
    registrations = [person, *person.aliases.all()]
    return Duplicate.objects.filter(Q(earlier__in=registrations) | Q(later__in=registrations)).order_by("id")


def people_in(pair: Duplicate) -> list[Person]:
    """Returns the people whom a pair's two registrations now stand for."""
    return [each.merged_into or each for each in (pair.earlier, pair.later)]


def possible_doubles(person: Person) -> dict[Person, Duplicate]:
    """Returns the others who may be this person and are not erased, each with the pair that says so."""
    return {
        other: pair for pair in pairs_of(person) for other in people_in(pair) if other != person and not other.erased_at
    }


def _settle(duplicate: Duplicate) -> None:
    if not Duplicate.objects.filter(id=duplicate.id).delete()[0]:
        raise RefusedError(Refusal.stale)
