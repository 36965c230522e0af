"""Taking one person out of a study, by their record number."""

from dataclasses import replace

from django.db import transaction
from django.db.models import Q

from okulo.accounts.models import User
from okulo.people.models import Person
from okulo.validation import studies
from okulo.validation.matching import loosely
from okulo.validation.models import Study
from okulo.validation.study_visits import matching_of


@transaction.atomic
def remove_person(administrator: User, study: Study, reference: str) -> bool:
    """Deletes a person's files, results and grades. Returns whether the study had any."""
    person = loosely(reference)
    present = studies.lock_study(study)
    if not person or present is None:
        return False
    matching = matching_of(present)
    pairs = [(file, row) for file, row in matching.pairs if loosely(row.person or file.reference) == person]
    files = {file.id for file in matching.files if loosely(file.reference) == person}
    files |= {file.id for file, _row in pairs}
    table = studies.grades_of(present)
    paired = {row for _file, row in pairs}
    kept = [row for row in table.rows if row not in paired and loosely(row.person) != person] if table else []
    has_rows = table is not None and len(kept) < len(table.rows)
    if table and has_rows:
        studies.set_grades(administrator, study, replace(table, rows=kept))
    if files:
        studies.remove_files(administrator, study, files)
    return has_rows or bool(files)


def remove_from_studies(administrator: User, person: Person) -> None:
    """Takes a person who has withdrawn out of their campaign's studies, under each record number that they have had."""
    registrations = Person.objects.filter(Q(id=person.id) | Q(merged_into=person))
    references = {each.unseal_json("identity").get("reference") for each in registrations}
    own = Study.objects.filter(campaign=person.campaign_id).without_contents().order_by("id")
    # All are locked before the first audit event, whose lock comes last.
    for study in list(own.select_for_update(no_key=True)):
        for reference in filter(None, references):
            remove_person(administrator, study, reference)
