"""Ends an adaptation: gathers its graded people, fits and compares, and stores the outcome."""

from django.db import transaction

from okulo.analysis import grading_models
from okulo.audit import log
from okulo.audit.models import Action
from okulo.validation import adaptations, campaign_visits, task_queue
from okulo.validation.comparison import Comparison, Model, adapt_and_compare
from okulo.validation.graded_visits import one_each
from okulo.validation.models import Adaptation, Outcome, Task
from okulo.validation.study_visits import matching_of


def fit_and_compare(adaptation: Adaptation) -> Comparison:
    """Adapts the model to the grades as they stand now."""
    if adaptations.is_outdated(adaptation):
        return Comparison(Outcome.FAILED, {})
    trunk = adaptations.last_layer_of(adaptation.base_model).trunk
    measured = list(adaptation.captures.select_related("capture"))
    visits = list(campaign_visits.graded_visits(adaptation.campaign, measured))
    features = {str(each.id): each.features for each in measured if each.trunk == trunk}
    for study in adaptations.studies_to_learn_from(adaptation.campaign, trunk).filter(id__in=adaptation.studies):
        visits += matching_of(study).visits
        files = study.files.filter(trunk=trunk).only("study", "sealed_features")
        features |= {str(each.id): each.features for each in files}
    base, in_use = map(_model_named, (adaptation.base_model, adaptation.compared_with))
    return adapt_and_compare(base, in_use, one_each(visits), features)


def _model_named(grading_model: str) -> Model:
    return Model(adaptations.last_layer_of(grading_model).head, grading_models.manifest_of(grading_model).thresholds)


@transaction.atomic
def save_outcome(task: Task, adaptation: Adaptation, comparison: Comparison) -> None:
    """Stores what came of an adaptation, and deletes the features of the campaign's photographs."""
    if not task_queue.end(task):
        return
    adaptation.captures.only("id").delete()
    adaptation.outcome = comparison.outcome
    adaptation.figures = comparison.figures
    if comparison.outcome == Outcome.BETTER and (model := comparison.adapted):
        layer = {"weights": model.head.weights.tolist(), "bias": model.head.bias.tolist()}
        adaptation.seal_json("model", layer | {"thresholds": model.thresholds})
    adaptation.save()
    log.record(Action.ADAPTATION_ENDED, log.SYSTEM, adaptation.campaign_id, adaptation.id, comparison.outcome)
