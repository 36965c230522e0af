"""Reads the stored search terms, to find who has several of them at once."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.lookups import Exact

from okulo.people.models import SearchTerm
from okulo.people.search_terms import Span, Terms, signature_of

# Counting further costs more than starting from the rarer word saves.
MOST_COUNTED = 5000
ALL_IDS = 2**128


class TermIndex:
    """One search's view of a campaign's terms. Every holder must meet one of the conditions in `among`."""

    def __init__(self, campaign_id: UUID, among: Sequence[Q], most: int) -> None:
        self.campaign_id = campaign_id
        self.terms = Terms(campaign_id)
        self.among = among
        # How many holders each way of looking gives.
        self.most = most
        self.counts: dict[Span, int] = {}

    def holders(self, spans: Sequence[Span], birth_year: int | None = None) -> list[UUID]:
        """Gives some of the people who have a term in every span. It goes through the rarest, and stops at enough."""
        if len(spans) > 1:
            if 0 in map(self.counts.get, spans) or not all(map(self.count, spans)):
                return []
            spans = sorted(spans, key=self.count)
        holders = _within(spans[0])
        if signature := signature_of([first for first, _last in spans[1:]], birth_year):
            holders = holders.filter(Exact(F("signature").bitand(signature), signature))
        if birth_year:
            holders = holders.filter(person__birth_year=birth_year)
        others = [Exists(_within(span).filter(person=OuterRef("person"))) for span in spans[1:]]
        ids = holders.filter(*others).values_list("person", flat=True)
        # One at a time, so that the database can start from the few people whom a condition keeps.
        return [each for condition in self.among for each in ids.filter(condition)[: self.most]]

    def count(self, span: Span) -> int:
        """Counts the terms in a span, or estimates them where there are more than `MOST_COUNTED`."""
        if span not in self.counts:
            holders = _within(span).values_list("person", flat=True)
            count = holders[:MOST_COUNTED].count()
            if count == MOST_COUNTED:
                # Ids are random and in order, so the last one that was counted says how far through the span it is.
                count = max([count, *(count * ALL_IDS // (each.int + 1) for each in holders[count - 1 : count])])
            self.counts[span] = count
        return self.counts[span]


def _within(span: Span) -> QuerySet[SearchTerm]:
    # In the index's order, which keeps PostgreSQL from scanning the table for a common word.
    return SearchTerm.objects.filter(term__range=span).order_by("term", "person_id")
