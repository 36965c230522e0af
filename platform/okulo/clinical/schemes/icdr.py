"""The International Clinical Diabetic Retinopathy scale, with the International Council of Ophthalmology's tables."""

from okulo.clinical import reasons
from okulo.clinical.findings import Oedema, Stage
from okulo.clinical.reasons import Concern, Reason
from okulo.clinical.schemes.scheme import Level, Preset, Scheme
from okulo.clinical.steps import Kind, Rule
from okulo.common.wording import translatable

NONE = Reason("none", Concern.NONE, translatable("No retinopathy seen"), reasons.NO_DAMAGE)
MILD = Reason("mild", Concern.EARLY_DISEASE, translatable("Mild retinopathy"), reasons.EARLY_CHANGES)
MODERATE = Reason("moderate", Concern.REFERABLE, translatable("Moderate retinopathy"), reasons.DAMAGED_VESSELS)
SEVERE = Reason("severe", Concern.SIGHT_THREATENING, translatable("Severe retinopathy"), reasons.DAMAGED_VESSELS)
PROLIFERATIVE = Reason(
    "proliferative", Concern.SIGHT_THREATENING, translatable("Proliferative retinopathy"), reasons.FRAGILE_VESSELS
)

LOW_RESOURCE = {
    NONE: Rule(Kind.RECALL, 365),
    MILD: Rule(Kind.RECALL, 365),
    MODERATE: Rule(Kind.REFER, 180),
    SEVERE: Rule(Kind.REFER, 90),
    PROLIFERATIVE: Rule(Kind.URGENT, 30),
}
HIGH_RESOURCE = LOW_RESOURCE | {MILD: Rule(Kind.RECALL, 180), MODERATE: Rule(Kind.REFER, 90)}

ICDR = Scheme(
    name="icdr",
    wording=translatable("International Clinical Diabetic Retinopathy scale"),
    retinopathy=(
        Level(Stage.NONE, translatable("None"), NONE),
        Level(Stage.MILD, translatable("Mild"), MILD),
        Level(Stage.MODERATE, translatable("Moderate"), MODERATE),
        Level(Stage.SEVERE, translatable("Severe"), SEVERE),
        Level(Stage.PROLIFERATIVE, translatable("Proliferative"), PROLIFERATIVE),
    ),
    macula=(
        Level(Oedema.NONE, translatable("None"), None),
        Level(Oedema.NON_CENTRE, translatable("Away from centre"), reasons.OEDEMA),
        Level(Oedema.CENTRE, translatable("At the centre"), reasons.CENTRE_OEDEMA),
    ),
    presets=(
        Preset("ico-2017-low", translatable("ICO 2017, low-resource setting"), LOW_RESOURCE),
        Preset("ico-2017-high", translatable("ICO 2017, high-resource setting"), HIGH_RESOURCE),
    ),
)
