"""Screenings that a medical record has ordered. An order is a fact in the person's record, whose note is its number."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.care import facts, planning
from okulo.care.models import Fact
from okulo.clinical.protocols import LONGEST_INTERVAL_DAYS
from okulo.clinical.record import DEPARTURES, Happening
from okulo.common.errors import Refusal, RefusedError
from okulo.emr.models import ISSUED, Report
from okulo.people.identity import lock_person, refuse_if_erased
from okulo.people.models import Person
from okulo.vault.keys import keyed_digest


@dataclass(frozen=True)
class Order:
    """An order, with the report that answers it: that of the first graded visit on or after its day."""

    fact: Fact
    report_id: UUID | None = None

    @property
    def identifier(self) -> tuple[str, str]:
        """The system and value of the number that the medical record gave it. Either may be empty."""
        system, bar, value = self.fact.note.partition("|")
        return (system, value) if bar else ("", system)

    @property
    def status(self) -> str:
        if self.report_id:
            return "completed"
        return "revoked" if self.fact.retracted_at or self.fact.person.status in DEPARTURES else "active"


def orders_of(person_ids: Collection[UUID]) -> list[Order]:
    """Lists some people's orders, oldest first, with any that were cancelled."""
    placed = list(Fact.objects.filter(person__in=person_ids, what=Happening.ORDERED).select_related("person"))
    graded = Report.objects.filter(person__in={fact.person_id for fact in placed}, status__in=ISSUED)
    reports = sorted(graded, key=lambda report: report.captured_at)
    orders = []
    for fact in placed:
        own = [report for report in reports if report.person_id == fact.person_id and not fact.retracted_at]
        since = [report.id for report in own if timezone.localdate(report.captured_at) >= timezone.localdate(fact.at)]
        orders.append(Order(fact, next(iter(since), None)))
    return orders


def id_of(campaign_id: UUID, system: str, value: str) -> UUID:
    """Gives the id that an order with this number has, or would have."""
    return UUID(keyed_digest("order", f"{campaign_id} {system}|{value}".encode())[:32], version=4)


@transaction.atomic
def order_screening(user: User, person: Person, system: str, value: str, due_on: date | None) -> tuple[Order, bool]:
    """Makes a person due by a day, or at once. Returns the order, and whether it is new.

    The same number again is the same order, and so is one with no number while the person has an order open.
    """
    require(user, Ability.follow_up, person.campaign_id)
    person = lock_person(person.id)
    refuse_if_erased(person)
    order_id = id_of(person.campaign_id, system, value) if value else uuid4()
    for order in orders_of([person.id]):
        if order.fact.id == order_id or (not value and order.status == "active"):
            return order, False
    if Fact.objects.filter(id=order_id).exists():
        raise RefusedError(Refusal.conflict, _("That order number was used for another patient."))
    if person.status in DEPARTURES:
        raise RefusedError(Refusal.conflict, _("They are no longer in the programme. Correct their record first."))
    today = timezone.localdate()
    if due_on and due_on > today + timedelta(LONGEST_INTERVAL_DAYS):
        raise RefusedError(Refusal.invalid, _("A screening can be ordered up to three years ahead."))

    day = max(due_on or today, today)
    fact = Fact(id=order_id, person=person, what=Happening.ORDERED, at=timezone.now(), by=user, day=day)
    fact.seal("note", (f"{system}|{value}" if system or "|" in value else value).encode())
    fact.save(force_insert=True)
    planning.refresh([person.id])
    log.record(Action.FACT_RECORDED, user, person.campaign_id, person.id, f"fact {fact.id}")
    return order_with(fact), True


def order_with(fact: Fact) -> Order:
    return next(order for order in orders_of([fact.person_id]) if order.fact == fact)


@transaction.atomic
def cancel_order(user: User, fact: Fact) -> Order:
    """Takes an order back, unless it has been carried out. The person is then due when they were before."""
    require(user, Ability.follow_up, fact.person.campaign_id)
    lock_person(fact.person_id)
    order = order_with(fact)
    if order.report_id:
        raise RefusedError(Refusal.conflict, _("This order has been carried out."))
    if not order.fact.retracted_at:
        facts.retract_fact(user, order.fact, _("Cancelled from the medical record."))
    return order_with(fact)
