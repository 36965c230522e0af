"""Which grading model a campaign uses: installing one, activating it, and going back."""

from dataclasses import asdict, replace
from functools import cache

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.models import InstalledModel
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.vault import store
from okulo_vision import manifest as bundles
from okulo_vision.manifest import Manifest

SHIPPED_MODELS = ("mobilenet", "densenet")


def models_of(campaign: Campaign) -> list[str]:
    """Names the grading models that a campaign may use."""
    return [*SHIPPED_MODELS, *campaign.grading_models.order_by("created_at").values_list("bundle", flat=True)]


@cache
def _manifest(grading_model: str) -> Manifest:
    if grading_model in SHIPPED_MODELS:
        return bundles.shipped_manifest(grading_model)
    return Manifest(**InstalledModel.objects.filter(bundle=grading_model).earliest("id").manifest)


def manifest_of(grading_model: str, threshold: float | None = None) -> Manifest:
    """Gives a model's manifest, with a campaign's own referral threshold if it has one."""
    manifest = _manifest(grading_model)
    return manifest if threshold is None else replace(manifest, thresholds=manifest.thresholds | {"refer": threshold})


def weights_of(grading_model: str) -> bytes:
    """Reads a model's weights, from the package or from the store."""
    if grading_model in SHIPPED_MODELS:
        return bundles.read_bundle(bundles.find_bundle(grading_model))[1]
    return store.get(InstalledModel.objects.filter(bundle=grading_model).earliest("id").weights_name)


def models_with(grading_model: str, threshold: float | None = None) -> str:
    """Gives the id of the gate and a grading model together, as each result records it."""
    return bundles.pipeline_id(bundles.shipped_manifest("gate"), manifest_of(grading_model, threshold))


def models_in_use(campaign: Campaign) -> str:
    """Gives the id of the models that analyse a campaign's new captures."""
    return models_with(campaign.grading_model, campaign.refer_threshold)


def install(administrator: User, campaign: Campaign, manifest: Manifest, weights: bytes, card: str) -> None:
    """Adds a model to a campaign, without putting it to use."""
    require(administrator, Ability.administer, campaign.id)
    described = {"manifest": asdict(manifest), "card": card}
    store.put(InstalledModel(**described).weights_name, weights)
    with transaction.atomic():
        if campaign.grading_models.get_or_create(bundle=manifest.id, defaults=described)[1]:
            log.record(Action.MODEL_INSTALLED, administrator, campaign.id, manifest.id)


@transaction.atomic
def activate(administrator: User, campaign: Campaign, grading_model: str, threshold: float | None) -> None:
    """Puts a model to use. It must then earn afresh the right to clear cases."""
    require(administrator, Ability.administer, campaign.id)
    campaign = Campaign.objects.select_for_update(no_key=True).get(id=campaign.id)
    if grading_model not in models_of(campaign):
        raise RefusedError(Refusal.not_found, _("That model is not installed in this campaign."))
    if (grading_model, threshold) == (campaign.grading_model, campaign.refer_threshold):
        return
    was_clearing = campaign.cleared_by
    campaign.previous_model = campaign.grading_model
    campaign.previous_threshold = campaign.refer_threshold
    campaign.grading_model = grading_model
    campaign.refer_threshold = threshold
    campaign.cleared_by = ""
    campaign.save()
    log.record(Action.MODEL_ACTIVATED, administrator, campaign.id, grading_model, models_in_use(campaign))
    if was_clearing:
        log.record(Action.CLEARANCE_OFF, administrator, campaign.id, was_clearing, "the model changed")


def roll_back(administrator: User, campaign: Campaign) -> None:
    """Goes back to the model and the threshold that were in use before."""
    activate(administrator, campaign, campaign.previous_model, campaign.previous_threshold)
