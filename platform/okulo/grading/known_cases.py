"""Test sets: cases with final grades, read again blind. An answer never touches a patient's record."""

from dataclasses import asdict
from itertools import chain, zip_longest

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.campaigns.protocols import present_protocol
from okulo.clinical.findings import Findings, Stage
from okulo.common.errors import Refusal, RefusedError
from okulo.grading.models import Basis, FinalGrade, KnownCase, TestAnswer, TestSet
from okulo.grading.readings import check_findings
from okulo.screening.locks import lock_visit

RECENT = 2000


def human_finals(campaign: Campaign) -> QuerySet[FinalGrade]:
    """Lists the final grades by people, of visits that still have exactly the images that were graded."""
    finals = campaign.final_grades.standing().filter(visit__erased=False, revision=F("visit__case__revision"))
    return finals.exclude(basis=Basis.MODEL).filter(visit__synthetic=False)


def best_known(campaign: Campaign, count: int) -> list[FinalGrade]:
    """Picks recent cases, dealt evenly over the stages. Those that several readers saw come first."""
    recent = human_finals(campaign).filter(gradable=True).order_by("-decided_at")[:RECENT]
    by_trust = sorted(recent, key=lambda final: final.basis == Basis.SINGLE)
    by_stage = ([final for final in by_trust if final.stage == stage] for stage in Stage)
    return list(filter(None, chain.from_iterable(zip_longest(*by_stage))))[:count]


@transaction.atomic
def make_test_set(administrator: User, campaign: Campaign, name: str, size: int) -> TestSet:
    """Makes a test set of a campaign's best known cases."""
    require(administrator, Ability.administer, campaign.id)
    finals = best_known(campaign, size)
    if not finals:
        raise RefusedError(Refusal.conflict, _("No case has a final grade yet."))
    test_set = campaign.test_sets.create(name=name)
    KnownCase.objects.bulk_create(KnownCase(test_set=test_set, final=final) for final in finals)
    log.record(Action.TEST_SET_MADE, administrator, campaign.id, test_set.id)
    return test_set


def unanswered(reader: User, test_set: TestSet) -> QuerySet[KnownCase]:
    """Lists the cases that a reader has yet to answer, other than their own. The order says nothing of the stage."""
    cases = test_set.cases.filter(final__in=human_finals(test_set.campaign)).order_by("id")
    return cases.exclude(answers__reader=reader).exclude(final__visit__readings__reader=reader)


@transaction.atomic
def answer(reader: User, case: KnownCase, findings: Findings) -> None:
    """Records a reader's grades of a known case."""
    require(reader, Ability.grade, case.test_set.campaign_id)
    visit = lock_visit(case.final.visit)
    if not unanswered(reader, case.test_set).contains(case):
        raise RefusedError(Refusal.stale, _("This case has already been graded. Nothing was changed."))
    findings = check_findings(list(visit.captures.all()), findings, present_protocol(visit.campaign).scheme)
    TestAnswer.objects.bulk_create(
        TestAnswer(case=case, reader=reader, eye=eye, **asdict(finding)) for eye, finding in findings.items()
    )
    log.record(Action.TEST_CASE_GRADED, reader, visit.campaign_id, visit.id, f"test set {case.test_set_id}")
