"""Which grading model a campaign uses: installing one, activating it, and going back."""

from dataclasses import asdict, replace
from functools import cache

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.errors import Refusal, RefusedError
from okulo.screening.models import InstalledGrader
from okulo.vault import store
from okulo_worker.vision import manifest as bundles
from okulo_worker.vision.manifest import Manifest

SHIPPED_GRADERS = ("mobilenet", "densenet")


def graders_of(campaign: Campaign) -> list[str]:
    return [*SHIPPED_GRADERS, *campaign.graders.order_by("created_at").values_list("bundle", flat=True)]


@cache
def _manifest(grader: str) -> Manifest:
    if grader in SHIPPED_GRADERS:
        return bundles.shipped_manifest(grader)
    return Manifest(**InstalledGrader.objects.filter(bundle=grader).earliest("id").manifest)


def manifest_of(grader: str, threshold: float | None = None) -> Manifest:
    manifest = _manifest(grader)
    return manifest if threshold is None else replace(manifest, thresholds=manifest.thresholds | {"refer": threshold})


def weights_of(grader: str) -> bytes:
    if grader in SHIPPED_GRADERS:
        return bundles.read_bundle(bundles.find_bundle(grader))[1]
    return store.get(InstalledGrader.objects.filter(bundle=grader).earliest("id").weights_name)


def models_with(grader: str, threshold: float | None = None) -> str:
    """As each result records it."""
    return bundles.pipeline_id(bundles.shipped_manifest("gate"), manifest_of(grader, threshold))


def models_in_use(campaign: Campaign) -> str:
    return models_with(campaign.grader, campaign.refer_threshold)


def install(administrator: User, campaign: Campaign, manifest: Manifest, weights: bytes, card: str) -> None:
    require(administrator, Ability.administer, campaign.id)
    described = {"manifest": asdict(manifest), "card": card}
    store.put(InstalledGrader(**described).weights_name, weights)
    with transaction.atomic():
        if campaign.graders.get_or_create(bundle=manifest.id, defaults=described)[1]:
            log.record(Action.MODEL_INSTALLED, administrator, campaign.id, manifest.id)


@transaction.atomic
def activate(administrator: User, campaign: Campaign, grader: str, threshold: float | None) -> None:
    require(administrator, Ability.administer, campaign.id)
    campaign = Campaign.objects.select_for_update(no_key=True).get(id=campaign.id)
    if grader not in graders_of(campaign):
        raise RefusedError(Refusal.not_found, _("That model is not installed in this campaign."))
    if (grader, threshold) == (campaign.grader, campaign.refer_threshold):
        return
    was_clearing = campaign.cleared_by
    campaign.previous_grader, campaign.previous_threshold = campaign.grader, campaign.refer_threshold
    campaign.grader, campaign.refer_threshold, campaign.cleared_by = grader, threshold, ""
    campaign.save()
    log.record(Action.MODEL_ACTIVATED, administrator, campaign.id, grader, models_in_use(campaign))
    if was_clearing:
        log.record(Action.CLEARANCE_OFF, administrator, campaign.id, was_clearing, "the model changed")


def roll_back(administrator: User, campaign: Campaign) -> None:
    activate(administrator, campaign, campaign.previous_grader, campaign.previous_threshold)
