"""A programme's report: each measure with its trend and breakdowns, as pages show it and as a workbook holds it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.utils import timezone
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.models import Campaign
from okulo.reporting import groups, tallies
from okulo.reporting.ledger import Ledger
from okulo.reporting.measures import Measure
from okulo.reporting.periods import Period
from okulo.reporting.tallies import Selection, Tally
from okulo.screening.models import Visit

type Row = Sequence[object]


@dataclass(frozen=True)
class Group:
    """One row of a breakdown. `key` is what a `Selection` takes for these people."""

    key: str | int
    label: str
    tally: Tally


@dataclass(frozen=True)
class Breakdown:
    name: str
    label: str
    groups: list[Group]


@dataclass(frozen=True)
class Finding:
    """What one measure comes to."""

    measure: Measure
    tally: Tally
    trend: list[tuple[Period, Tally]]
    breakdowns: list[Breakdown]


def group_labels(campaign: Campaign) -> dict[str, dict[str | int, str]]:
    """Names every group, by breakdown and key, in the order to show them."""
    sites: dict[str | int, str] = {str(site): name for site, name in campaign.site_set.values_list("id", "name")}
    return {
        "clinic": {**sites, "": _("No clinic")},
        "sex": _unknown_last(groups.sex_labels()),
        "age": _unknown_last(groups.age_labels()),
    }


def _unknown_last(labels: Sequence[str]) -> dict[str | int, str]:
    return {number: labels[number] for number in (*range(1, len(labels)), 0)}


def breakdown_labels() -> dict[str, str]:
    return {"clinic": _("Clinic"), "sex": _("Sex"), "age": _("Age")}


def findings_of(
    campaign: Campaign, ledger: Ledger, measures: Sequence[Measure], selection: Selection, *, broken_down: bool
) -> list[Finding]:
    period = selection.period
    months = Period(period.first, min(period.last, ledger.today)).months_charted()
    totals = tallies.totals(ledger, measures, selection, [period, *months])
    by_group = tallies.breakdowns(ledger, measures, selection) if broken_down else {}
    labels = group_labels(campaign) if broken_down else {}
    findings = []
    for measure in measures:
        total, *monthly = totals[measure.name]
        breakdowns = [_breakdown(ledger, by, labels[by], by_group[measure.name][by]) for by in labels]
        findings.append(Finding(measure, total, list(zip(months, monthly, strict=True)), breakdowns))
    return findings


def _breakdown(ledger: Ledger, by: str, labels: dict[str | int, str], counted: Sequence[Tally]) -> Breakdown:
    keys: Sequence[str | int] = ledger.clinics if by == "clinic" else range(len(counted))
    found = {key: tally for key, tally in zip(keys, counted, strict=True) if not tally.is_empty}
    rows = [Group(key, label, found[key]) for key, label in labels.items() if key in found]
    return Breakdown(by, breakdown_labels()[by], rows)


def filters_in_words(campaign: Campaign, selection: Selection) -> list[tuple[str, str]]:
    """Says which people a selection keeps, where that is not everyone."""
    labels = group_labels(campaign)
    chosen = {by: getattr(selection, by) for by in labels}
    return [(breakdown_labels()[by], labels[by][key]) for by, key in chosen.items() if key is not None]


def made_up_notice(campaign: Campaign) -> str:
    """Gives the warning that every file of a demo's figures carries. A real campaign has none."""
    if not Visit.objects.filter(campaign=campaign, synthetic=True).exists():
        return ""
    return _("Demo: people named Synthetic don't exist, and their history is made up. Every figure includes it.")


def note_export(user: User, campaign: Campaign, kind: str, period: Period, suffix: str) -> str:
    """Records that a period's figures were downloaded, and gives the file's name."""
    mark = "made-up-" if made_up_notice(campaign) else ""
    name = f"{mark}{kind}-{period.first}-to-{period.last}.{suffix}"
    log.record(Action.EXPORTED, user, campaign.id, campaign.id, name)
    return name


def report_sheets(
    campaign: Campaign, ledger: Ledger, selection: Selection, findings: Sequence[Finding]
) -> dict[str, list[Row]]:
    """Lays a report out as a workbook's sheets, by title."""
    about: list[Row] = [
        (_("Campaign"), campaign.name),
        (_("From"), selection.period.first),
        (_("To"), selection.period.last),
        *filters_in_words(campaign, selection),
        (_("Figures from"), timezone.localtime(ledger.at).replace(tzinfo=None, microsecond=0)),
    ]
    sheets = {_("Measures"): list(_summary(findings))}
    for place, label in enumerate(breakdown_labels().values()):
        rows = [
            (str(finding.measure.label), group.label, *_cells(group.tally))
            for finding in findings
            for group in finding.breakdowns[place].groups
        ]
        sheets[label] = [(_("Measure"), label, *_headings()), *rows]
    months = [
        (str(finding.measure.label), month.first, month.last, *_cells(tally))
        for finding in findings
        for month, tally in finding.trend
    ]
    sheets |= {_("By month"): [(_("Measure"), _("From"), _("To"), *_headings()), *months], _("Period"): about}
    if made_up := made_up_notice(campaign):
        for sheet in sheets.values():
            sheet.append((made_up, *[""] * (len(sheet[0]) - 1)))
    return sheets


def _summary(findings: Sequence[Finding]) -> Iterator[Row]:
    yield _("Measure"), *_headings(), _("The numerator counts"), _("The denominator counts"), _("English standard")
    for finding in findings:
        measure = finding.measure
        words = (measure.numerator, measure.denominator, measure.standard)
        yield str(measure.label), *_cells(finding.tally), *map(str, words)


def _headings() -> tuple[str, ...]:
    return _("Numerator"), _("Denominator"), "%", _("Too early to say"), _("Left out")


def _cells(tally: Tally) -> tuple[object, ...]:
    percentage = None if tally.share is None else round(100 * tally.share, 1)
    return tally.yes, tally.whole, percentage, tally.too_early, tally.left_out
