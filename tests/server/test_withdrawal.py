"""A withdrawal reaches every registration of a person, and is remembered."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from okulo.common.errors import RefusedError
from okulo.people.models import Duplicate, HeldRow, Person, Withdrawal
from okulo.privacy import erasure, merging
from okulo.screening.models import Capture, Damage
from okulo.vault import store

ESI = {"name": "Esi Example", "phone": "0205550147", "date_of_birth": "1961-03-25", "reference": "MRN-7"}
ROW = "Esi Example,0205550147,1961-03-25,MRN-7"


def withdraw(world, visit, **more):
    return world.admin.post(f"/people/{visit.person_id}/erase/", {"code": visit.code, **more}, follow=True)


def import_rows(world, *rows):
    """Returns the preview, and how many people were then added."""
    before = Person.objects.count()
    file = SimpleUploadedFile("roster.csv", "\n".join(["name,phone,date_of_birth,reference", *rows]).encode())
    address = world.admin.post(world.url("import/"), {"file": file})["Location"]
    preview = world.admin.get(address)
    world.admin.post(address)
    return preview, Person.objects.count() - before


def left_out(preview):
    return [row.line for row, _notes, _person in preview.context["page"].rows if row.why == "withdrew"]


def test_both_registrations_are_offered_and_erased_together(world, tmp_path):
    first, second = (world.visit(["left"], identity=ESI) for _ in range(2))
    unrelated = world.visit((), identity={"name": "Someone Else"})
    Capture.objects.update(upload_damage=Damage.DAMAGED, image_damage=Damage.MISSING, covered=True)
    assert f'name="also" value="{second.person_id}"' in world.admin.get(f"/people/{first.person_id}/").text
    withdraw(world, first, also=[second.person_id, unrelated.person_id])
    store.delete_pending()
    assert list(Person.objects.exclude(sealed_identity=None)) == [unrelated.person]
    assert (list(tmp_path.rglob("*.sealed")), Duplicate.objects.count()) == ([], 0)
    assert set(Capture.objects.values_list("upload", "upload_damage", "image_damage", "covered")) == {
        ("", "", "", False)
    }


def test_the_other_registration_stays_on_offer_and_cannot_be_merged_in(world):
    first, second = (world.visit((), identity=ESI) for _ in range(2))
    assert second.code in withdraw(world, first).text
    pair = Duplicate.objects.get()
    assert "Erase this one too" in world.admin.get(f"/people/duplicates/{pair.id}/").text
    assert world.admin.post(f"/people/duplicates/{pair.id}/", {"action": "merge"}).status_code == 409
    assert import_rows(world, ROW)[1] == 0
    assert not Person.objects.filter(invited=True).exists()
    withdraw(world, second)
    assert not Duplicate.objects.exists()


def test_a_merge_proposed_from_a_page_opened_before_an_erasure_is_refused(world):
    first, second = (world.visit((), identity={"name": name}).person for name in ("Esi Example", "Essie Example"))
    erasure.withdraw_consent(world.administrator, first)
    with pytest.raises(RefusedError):
        merging.propose(world.administrator, first, second)


def test_a_roster_invites_neither_the_withdrawn_nor_anyone_less(world):
    withdraw(world, world.visit((), identity=ESI))
    herself = ["E. Example,,,mrn-7", "EXAMPLE Esi,,1961-03-25,", "Esi Example,+233 20 555 0147,,", "Esi Example,,,"]
    others = ["Esi Example,0205550147,1990-01-02,", "Kofi Example,0205550147,,", "Esi Example,0241112222,,"]
    preview, added = import_rows(world, *herself, *others)
    assert (left_out(preview), added) == ([2, 3, 4], 3)
    assert list(HeldRow.objects.values_list("line", "why")) == [(5, "may_have_withdrawn")]
    assert import_rows(world, "John Other,,1950-05-20,mrn-7")[1] == 1
    assert "Withdrew consent" in preview.text
    assert not any(text in str(list(Withdrawal.objects.values())) for text in ESI.values())


def test_a_twin_who_shares_the_phone_is_invited_and_another_spelling_is_asked_about(world):
    withdraw(world, world.visit((), identity=ESI))
    assert import_rows(world, "Efua Example,0205550147,1961-03-25,", "Essie Exampel,0205550147,1961-03-25,")[1] == 1
    assert list(HeldRow.objects.values_list("line", "why")) == [(3, "may_have_withdrawn")]


def test_a_withdrawal_drops_the_rows_about_the_person_that_await_review(world):
    visit = world.visit((), identity=ESI)
    import_rows(world, "Esi Example,,,", "Kofi Other,,,MRN-7")
    withdraw(world, visit)
    assert [row.unseal_json("identity")["name"] for row in HeldRow.objects.all()] == ["Kofi Other"]


def test_erasure_at_the_retention_limit_is_not_a_withdrawal(world):
    erasure.erase(None, world.visit((), identity=ESI).person, "retention limit")
    assert import_rows(world, ROW)[1] == 1


@pytest.mark.parametrize("under_the_old_code", [False, True])
def test_a_new_visit_with_consent_lifts_a_withdrawal(world, under_the_old_code):
    visit = world.visit((), identity=ESI)
    withdraw(world, visit)
    again = world.visit((), identity=ESI, **{"participant": visit.person_id} if under_the_old_code else {})
    assert left_out(import_rows(world, ROW)[0]) == []
    assert Person.objects.get(invited=True) == again.person
