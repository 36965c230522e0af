"""Only the workflow writes a case, and it tells the rest of the platform only what it must."""

import ast
import re
from pathlib import Path

import pytest

from okulo.grading.models import Case
from okulo.people.signals import record_changed
from tests.server.reading import add_photograph
from tests.server.world import healthy, run_jobs

ROOT = Path(__file__).parents[2]
WRITING_CALLS = {
    "save",
    "update",
    "delete",
    "create",
    "bulk_create",
    "bulk_update",
    "get_or_create",
    "update_or_create",
}
# An expression that gives a case, or a set of them.
OF_A_CASE = re.compile(r"^Case\b|(^|\.)cases?(\.(filter|exclude|all)\(.*)?$|^(queue\.)?waiting_for\(", re.DOTALL)


def writes_to_cases(source):
    columns = {field.name for field in Case._meta.concrete_fields}  # noqa: SLF001 - Django's name
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and OF_A_CASE.search(ast.unparse(node.value)):
            is_assigned = isinstance(node.ctx, ast.Store) and node.attr in columns
            if is_assigned or node.attr in WRITING_CALLS:
                yield ast.unparse(node)


@pytest.mark.parametrize(
    "write",
    [
        "visit.case.unread = False",
        "case.revision += 1",
        "visit.case.save()",
        "Case.objects.filter(unread=True).update(priority=0)",
        "campaign.cases.filter(unread=True).delete()",
    ],
)
def test_a_write_to_a_case_is_recognised(write):
    assert list(writes_to_cases(write))


def test_only_the_workflow_writes_a_case():
    folders = ("platform", "inference_worker/okulo_worker", "frontend/okulo_dashboard")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*.py") if "migrations" not in path.parts]
    writers = [path.relative_to(ROOT).as_posix() for path in sources if any(writes_to_cases(path.read_text()))]
    assert writers == ["platform/okulo/grading/workflow.py"]


def test_a_persons_next_step_is_worked_out_once_for_each_change_and_not_for_each_upload(world):
    announced = []

    def note(person_ids, **_signal):
        announced.extend(person_ids)

    # The signal holds its receivers weakly, so this one ends with the test.
    record_changed.connect(note)
    visit = world.visit()
    world.put_capture(visit.id, "right", healthy())
    run_jobs()
    assert announced == [visit.person_id]
    world.grade(visit, right=0, left=0)
    assert len(announced) == 2
    add_photograph(world, visit)
    assert len(announced) == 3
    world.finish(visit.id, "right")
    assert len(announced) == 4
