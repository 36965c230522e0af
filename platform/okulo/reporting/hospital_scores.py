"""How the final grades, the model and each reader stood up to the hospitals' findings, a visit at a time."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count
from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from okulo.accounts.models import User
from okulo.care.models import ComparisonQuerySet, Scored
from okulo.clinical.verdicts import DISEASED, REFERRED, Verdict
from okulo.common.proportions import wilson_interval


@dataclass(frozen=True)
class Measure:
    """One verdict, as a share of some others."""

    verdict: Verdict
    among: Sequence[Verdict]
    # The name of that group in an address.
    group: str
    definition: Promise


MEASURES = (
    Measure(
        Verdict.FALSE_REFERRAL,
        REFERRED,
        "referred",
        _("Of the visits called referable, those where the hospital found nothing to refer."),
    ),
    Measure(
        Verdict.MISSED,
        DISEASED,
        "diseased",
        _("Of the visits where the hospital found referable retinopathy or oedema, those graded as having neither."),
    ),
    Measure(
        Verdict.UNDERGRADED,
        DISEASED,
        "diseased",
        _("Of the same visits, those where disease was seen, but an urgent eye or the other eye's disease was not."),
    ),
)
# What a list of cases can be narrowed to.
GROUPS = {verdict.value: (verdict,) for verdict in Verdict} | {each.group: each.among for each in MEASURES}


@dataclass(frozen=True)
class Share:
    """A measure's numerator and denominator."""

    measure: Measure
    count: int
    total: int

    @property
    def figure(self) -> dict[str, object] | None:
        if not self.total:
            return None
        share = self.count / self.total
        return {"value": share, "interval": wilson_interval(share, self.total)}


@dataclass(frozen=True)
class Score:
    """The figures of the final grade, the model or one reader."""

    scored: Scored
    reader: User | None
    counts: Counter[str]

    @property
    def compared(self) -> int:
        return self.counts.total()

    @property
    def shares(self) -> list[Share]:
        return [
            Share(each, self.counts[each.verdict], sum(self.counts[verdict] for verdict in each.among))
            for each in MEASURES
        ]


def scores_of(comparisons: ComparisonQuerySet) -> list[Score]:
    """Scores the final grade, the model and then each reader by name, leaving out any that has no comparison."""
    counts: dict[tuple[str, int | None], Counter[str]] = defaultdict(Counter)
    groups = comparisons.values_list("scored", "reader", "verdict").annotate(count=Count("*"))
    for scored, reader_id, verdict, count in groups:
        counts[scored, reader_id][verdict] = count
    readers = User.objects.in_bulk([reader_id for _scored, reader_id in counts if reader_id])
    scores = [Score(Scored(scored), readers.get(reader_id), each) for (scored, reader_id), each in counts.items()]
    return sorted(scores, key=lambda each: (each.scored, str(each.reader)))
