"""The English screening programme's grades: R0 to R3 for the retina, and M0 or M1 for the macula."""

from okulo.clinical import reasons
from okulo.clinical.findings import Oedema, Stage
from okulo.clinical.reasons import Concern, Reason
from okulo.clinical.schemes.scheme import Level, Preset, Scheme
from okulo.clinical.steps import Kind, Rule
from okulo.common.wording import translatable

R0 = Reason("r0", Concern.NONE, translatable("No retinopathy seen (R0)"), reasons.NO_DAMAGE)
R1 = Reason("r1", Concern.EARLY_DISEASE, translatable("Background retinopathy (R1)"), reasons.EARLY_CHANGES)
R2 = Reason(
    "r2", Concern.SIGHT_THREATENING, translatable("Pre-proliferative retinopathy (R2)"), reasons.DAMAGED_VESSELS
)
R3 = Reason("r3", Concern.SIGHT_THREATENING, translatable("Proliferative retinopathy (R3)"), reasons.FRAGILE_VESSELS)
M1 = Reason("m1", Concern.SIGHT_THREATENING, translatable("Maculopathy (M1)"), reasons.SWELLING)

RULES = {
    R0: Rule(Kind.RECALL, 365),
    R1: Rule(Kind.RECALL, 365),
    R2: Rule(Kind.REFER, 91),
    M1: Rule(Kind.REFER, 91),
    R3: Rule(Kind.URGENT, 14),
}

ENGLISH = Scheme(
    name="english",
    wording=translatable("English R and M grades"),
    retinopathy=(
        Level(Stage.NONE, translatable("R0 None"), R0),
        Level(Stage.MILD, translatable("R1 Background"), R1),
        Level(Stage.SEVERE, translatable("R2 Pre-proliferative"), R2),
        Level(Stage.PROLIFERATIVE, translatable("R3 Proliferative"), R3),
    ),
    macula=(
        Level(Oedema.NONE, translatable("M0 None"), None),
        Level(Oedema.NON_CENTRE, translatable("M1 Maculopathy"), M1),
    ),
    presets=(Preset("english", translatable("English R and M grades, with urgent referral in two weeks"), RULES),),
)
