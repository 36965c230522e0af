"""Starting an adaptation, installing the model that it made, and deleting it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.analysis import grading_models
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Campaign
from okulo.common.errors import Refusal, RefusedError
from okulo.validation import task_queue
from okulo.validation.campaign_visits import photographs_to_learn_from
from okulo.validation.card import card_for
from okulo.validation.models import Adaptation, Outcome, Progress, Study, Task
from okulo_vision.manifest import BundleError

if TYPE_CHECKING:
    from okulo_vision.last_layer import LastLayer

LONGEST_BASE_NAME = 50


@lru_cache(maxsize=2)
def last_layer_of(grading_model: str) -> LastLayer:
    """Finds a model's last layer. Raises `UnknownHeadError` if it is of a kind that can't be adapted."""
    from okulo_vision.last_layer import LastLayer  # noqa: PLC0415 - a web process seldom needs ONNX

    return LastLayer(grading_models.manifest_of(grading_model), grading_models.weights_of(grading_model))


def studies_to_learn_from(campaign: Campaign, trunk: str) -> QuerySet[Study]:
    """Lists the studies whose features came from a network with this trunk."""
    with_features = campaign.studies.filter(files__trunk=trunk, files__progress=Progress.ANALYSED).values("id")
    return campaign.studies.filter(id__in=with_features).without_contents()


def trunk_in_use(campaign: Campaign) -> str:
    """Names all but the last layer of a campaign's model, or refuses if that model can't be adapted."""
    try:
        return last_layer_of(campaign.grading_model).trunk
    except BundleError as error:
        raise RefusedError(Refusal.conflict, _(str(error))) from error


def _base_of(campaign: Campaign) -> str:
    """Names the model to stay close to. Adapting again starts from the original, so that changes never pile up."""
    earlier = campaign.adaptations.filter(installed_as=campaign.grading_model).first()
    if earlier and grading_models.manifest_of(earlier.base_model).sha256 == earlier.base_digest:
        return earlier.base_model
    return campaign.grading_model


def start_adaptation(administrator: User, campaign: Campaign, studies: Sequence[Study]) -> Adaptation:
    """Has the workers adapt the model in use to a campaign's final grades and to those of some studies."""
    require(administrator, Ability.administer, campaign.id)
    usable = studies_to_learn_from(campaign, trunk_in_use(campaign))
    if not all(usable.contains(study) for study in studies):
        raise RefusedError(Refusal.conflict, _("That study was analysed by another network."))
    captures = list(photographs_to_learn_from(campaign).values_list("id", flat=True))
    if not captures and not studies:
        raise RefusedError(Refusal.conflict, _("There are too few graded people with gradable photographs."))
    base = _base_of(campaign)
    with transaction.atomic():
        Campaign.objects.select_for_update(no_key=True).get(id=campaign.id)
        if campaign.adaptations.filter(outcome="").exists():
            raise RefusedError(Refusal.conflict, _("The model is already being adapted."))
        adaptation = campaign.adaptations.create(
            base_model=base,
            base_digest=grading_models.manifest_of(base).sha256,
            compared_with=campaign.grading_model,
            studies=[str(study.id) for study in studies],
        )
        task_queue.enqueue(*(Task(adaptation=adaptation, capture_id=each) for each in (*captures, None)))
        log.record(Action.ADAPTATION_STARTED, administrator, campaign.id, adaptation.id, base)
    return adaptation


def is_outdated(adaptation: Adaptation) -> bool:
    """Tells whether an upgrade has put other weights behind the name of the model that was adapted."""
    return grading_models.manifest_of(adaptation.base_model).sha256 != adaptation.base_digest


def install_adapted(administrator: User, adaptation: Adaptation) -> str:
    """Installs an adapted model that proved better, as any other bundle is installed, and returns its name."""
    from okulo_vision.validation import validate_model  # noqa: PLC0415 - a web process seldom needs ONNX Runtime

    require(administrator, Ability.administer, adaptation.campaign_id)
    if adaptation.installed_as:
        return adaptation.installed_as
    if adaptation.outcome != Outcome.BETTER:
        raise RefusedError(Refusal.conflict, _("Only a model that did better can be installed."))
    if is_outdated(adaptation):
        raise RefusedError(Refusal.conflict, _("The model has been upgraded since. Adapt it again."))
    manifest, weights, card = validate_model(_bundle_of(adaptation))
    grading_models.install(administrator, adaptation.campaign, manifest, weights, card)
    Adaptation.objects.filter(id=adaptation.id).update(installed_as=manifest.id, sealed_model=None)
    return manifest.id


def _bundle_of(adaptation: Adaptation) -> dict[str, bytes]:
    fitted = adaptation.unseal_json("model")
    layer = last_layer_of(adaptation.base_model)
    head = replace(layer.head, weights=np.array(fitted["weights"]), bias=np.array(fitted["bias"]))
    weights = layer.weights_with(head)
    base = grading_models.manifest_of(adaptation.base_model)
    manifest = replace(
        base,
        name=f"{base.name.removesuffix('-adapted')[:LONGEST_BASE_NAME]}-adapted",
        thresholds=fitted["thresholds"],
        sha256=hashlib.sha256(weights).hexdigest(),
    )
    return {
        "manifest.json": json.dumps(asdict(manifest)).encode(),
        "model.onnx": weights,
        "card.md": card_for(adaptation, manifest, base).encode(),
    }


@transaction.atomic
def delete_adaptation(administrator: User, adaptation: Adaptation) -> None:
    """Calls an adaptation off, or forgets one that is over. One that was installed stays, as that model's record."""
    require(administrator, Ability.administer, adaptation.campaign_id)
    if adaptation.installed_as:
        raise RefusedError(Refusal.conflict, _("This is the record of an installed model, so it is kept."))
    # First, so that a worker that is saving has finished before its features are looked for.
    adaptation.tasks.all().delete()
    Adaptation.objects.filter(id=adaptation.id).delete()
    log.record(Action.ADAPTATION_DELETED, administrator, adaptation.campaign_id, adaptation.id)
