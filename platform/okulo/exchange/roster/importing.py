"""Reads a roster, and previews or imports it. The dashboard and `okulo import-people` both come here."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import batched
from uuid import UUID

from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.campaigns.access import Ability, may, require
from okulo.campaigns.models import Campaign
from okulo.common.errors import OperatorError
from okulo.exchange.roster.outcomes import Outcome
from okulo.exchange.roster.report import Column, Summary
from okulo.exchange.roster.rows import RowReader
from okulo.exchange.roster.sheet import Options, read_sheet
from okulo.exchange.roster.sorting import Sorter
from okulo.exchange.roster.writing import Writer

SORTED_AT_ONCE = 5000


class Roster:
    """A file that has been read for a campaign. With no user, it is the server's operator who imports it."""

    def __init__(self, user: User | None, campaign: Campaign, content: bytes, options: Options) -> None:
        if user:
            require(user, Ability.coordinate, campaign.id)
        self.user = user
        self.campaign = campaign
        self.options = options
        self.sheet = read_sheet(content, options)
        self.examples = [next(self.sheet.cells(place), "")[:60] for place in range(len(self.sheet.headings))]
        may_add_clinics = user is None or may(user, Ability.administer, campaign.id)
        self.reader = RowReader(self.sheet, campaign, options.date_order, may_add_clinics=may_add_clinics)
        self.rows = list(self.reader.rows()) if self.sheet.has_names else []

    def preview(self) -> Iterator[float]:
        """Gives each row the outcome that it would have, and yields the share that is done."""
        yield from self._sort(Sorter(self.campaign, overwrite=self.options.overwrite))

    def carry_out(self, renew_turn: Callable[[], None], subject: UUID) -> Iterator[float]:
        """Sorts the rows against the register as it is now, and writes them. Call it with `turn_to_import`."""
        if not self.sheet.has_names:
            raise OperatorError(_("Say which column holds the names."))
        sorter = Sorter(self.campaign, overwrite=self.options.overwrite)
        for share in self._sort(sorter):
            renew_turn()
            yield share / 4
        sorter.by_term.clear()
        written = 0
        for count in Writer(self.user, self.campaign, sorter, renew_turn, subject).write(
            self.rows, self.reader.new_clinics
        ):
            written += count
            yield (1 + 3 * written / len(sorter.entries)) / 4

    def _sort(self, sorter: Sorter) -> Iterator[float]:
        done = 0
        for rows in batched(self.rows, SORTED_AT_ONCE, strict=False):
            sorter.sort(rows)
            done += len(rows)
            yield done / len(self.rows)

    def summary(self) -> Summary:
        sheet = self.sheet
        counts = Counter(row.outcome for row in self.rows)
        used = {row.identity.get("home_clinic") for row in self.rows}
        return Summary(
            heading_row=sheet.heading_row,
            columns=list(map(Column, sheet.headings, sheet.columns, self.examples, strict=True)),
            has_names=sheet.has_names,
            counters=sheet.counters,
            date_order=self.reader.order,
            ambiguous_date=self.reader.ambiguous_date,
            new_clinics=[name for site_id, name in self.reader.new_clinics.items() if site_id in used],
            counts={outcome.value: counts[outcome] for outcome in Outcome},
            untidy=sum(row.is_untidy for row in self.rows),
        )
