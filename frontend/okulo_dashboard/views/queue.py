from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from okulo.campaigns.access import Ability, require_anywhere
from okulo.grading import queue
from okulo.screening.priority import flags_of, missing_eyes
from okulo_dashboard.http import SignedInRequest, page_of


def waiting(request: SignedInRequest) -> HttpResponse:
    campaigns = require_anywhere(request.user, Ability.grade)
    visits = queue.waiting_for(request.user).select_related("participant", "campaign")
    page = page_of(request, visits.prefetch_related("captures__result"))
    holders = dict(queue.held_by_others(request.user).values_list("visit", "reader__username"))
    rows = []
    for visit in page:
        captures = list(visit.captures.all())
        notes = sorted({flag.label for capture in captures for flag in flags_of(capture)})
        if missing_eyes(visit, captures):
            notes.append("Incomplete")
        rows.append({"visit": visit, "images": len(captures), "notes": notes, "holder": holders.get(visit.id)})
    arriving = queue.arriving(campaigns).count()
    return render(request, "dashboard/queue.html", {"page": page, "rows": rows, "arriving": arriving})


@require_POST
def next_case(request: SignedInRequest) -> HttpResponse:
    require_anywhere(request.user, Ability.grade)
    if visit := queue.take_next(request.user):
        return redirect("case", visit.id)
    messages.success(request, "No more cases are waiting for you.")
    return redirect("queue")
