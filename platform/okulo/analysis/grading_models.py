"""Which grading model a campaign uses: installing one, activating it, and going back."""

from dataclasses import asdict, replace
from functools import cache

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis.models import InstalledModel, ModelChange
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.vault import store
from okulo_vision import manifest as bundles
from okulo_vision.manifest import Manifest

SHIPPED_MODELS = ("mobilenet", "densenet")
LOWEST_THRESHOLD = 0.01
# Above one half, an eye that is more likely referable than not would be called routine.
HIGHEST_THRESHOLD = 0.5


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
    if threshold is None:
        return manifest
    own = {name: threshold for name in ("refer", "visit") if name in manifest.thresholds}
    return replace(manifest, thresholds=manifest.thresholds | own)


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


def models_at_any_threshold(campaign: Campaign) -> set[str]:
    """Gives each id under which the present weights have made results here. Their scores can be compared."""
    earlier = campaign.model_changes.filter(grading_model=campaign.grading_model).values_list("threshold", flat=True)
    return {models_with(campaign.grading_model, each) for each in {None, campaign.refer_threshold, *earlier}}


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
    """Puts a model to use at a threshold. Clearing stops until an administrator turns it on again."""
    require(administrator, Ability.administer, campaign.id)
    campaign = Campaign.objects.select_for_update(no_key=True).get(id=campaign.id)
    if grading_model not in models_of(campaign):
        raise RefusedError(Refusal.not_found, _("That model is not installed in this campaign."))
    if (grading_model, threshold) != (campaign.grading_model, campaign.refer_threshold):
        _put_to_use(administrator, campaign, ModelChange(grading_model=grading_model, threshold=threshold))


@transaction.atomic
def roll_back(administrator: User, campaign: Campaign) -> None:
    """Goes back to the model that was in use before this one, at the threshold that it last had."""
    require(administrator, Ability.administer, campaign.id)
    campaign = Campaign.objects.select_for_update(no_key=True).get(id=campaign.id)
    before = model_before(campaign)
    if before is None:
        raise RefusedError(Refusal.conflict, _("There is no earlier model to go back to."))
    change = ModelChange(grading_model=before.grading_model, threshold=before.threshold, is_roll_back=True)
    _put_to_use(administrator, campaign, change)


def model_before(campaign: Campaign) -> ModelChange | None:
    """Finds what a rollback would return to. Each goes one model further back, and never to one that was rejected."""
    trail: list[ModelChange] = []
    for change in campaign.model_changes.all():
        if change.is_roll_back:
            trail.pop()
        if trail and trail[-1].grading_model == change.grading_model:
            trail.pop()
        trail.append(change)
    return trail[-2] if len(trail) > 1 else None


def _put_to_use(administrator: User, campaign: Campaign, change: ModelChange) -> None:
    if not campaign.model_changes.exists():
        campaign.model_changes.create(grading_model=campaign.grading_model, threshold=campaign.refer_threshold)
    change.campaign = campaign
    change.made_by = administrator
    change.made_at = timezone.now()
    change.applied = False
    change.save()
    was_clearing = campaign.cleared_by
    campaign.grading_model = change.grading_model
    campaign.refer_threshold = change.threshold
    campaign.cleared_by = ""
    campaign.save()
    detail = f"{models_in_use(campaign)}, threshold {change.threshold or 'its own'}"
    log.record(Action.MODEL_ACTIVATED, administrator, campaign.id, change.grading_model, detail)
    if was_clearing:
        log.record(Action.CLEARANCE_OFF, administrator, campaign.id, was_clearing, "the model changed")
