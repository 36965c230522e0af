"""A person's details and status, and finding them by what staff really type."""

import uuid
from datetime import timedelta

import pytest

from okulo.audit.models import Event
from okulo.care.models import Notice
from okulo.common.errors import RefusedError
from okulo.people import term_index
from okulo.people.corrections import correct_identity
from okulo.people.indexing import index_everyone
from okulo.people.likeness import Likeness, compare
from okulo.people.models import Duplicate, Person, SearchTerm
from okulo.people.names import sound_alike
from okulo.people.registering import register_person
from okulo.people.search import search
from okulo.privacy import erasure, merging
from tests.server.care import in_days, record

AMA = {
    "name": "Ama Serwaa Mensah",
    "phone": "024 455 0001",
    "other_phones": ["+233201550004"],
    "date_of_birth": "1961-03-25",
    "reference": "KB/2019/0042",
    "village": "Abnub",
}


def add(world, **identity):
    return register_person(world.administrator, world.campaign, identity)


def names(world, text):
    return [each.identity["name"] for each in search(world.administrator, [world.campaign.id], text).matches]


@pytest.mark.parametrize(
    "spellings",
    [
        "Mohamed Ahmed|Muhammad Ahmad|محمد أحمد|AHMED Mohammed",
        "Fatima Al-Hassan|Fatma Elhassan|فاطمة الحسن|Fatimah Alhasan|Fatima Hassan",
        "Abdul Rahman Yusuf|Abdelrahman Youssef|عبد الرحمن يوسف|عبدالرحمن يوسف|Abdurrahman Yousif",
        "Abdullah Osman|Abdalla Uthman|عبد الله عثمان|Abd Allah Usman",
        "Aisha Ibrahim|Aïcha Ebrahim|عائشة إبراهيم",
        "Khadija Omar|Kadidja Oumar|خديجة عمر",
        "Gamal Mustafa Ali|Jamal Moustapha Aly|جمال مصطفى علي",
        "Sunita Kumar|सुनीता कुमार|Suneeta Kumaar",
        "Wang Fang|王芳",
        "Ivan Petrov|Иван Петров",
        "Abebe Kebede|አበበ ከበደ",
        "Mrs Esi Owusu|Ɛsi Ɔwusu",
        "John Philips|Jon Phillips",
        "Catherine Ouattara|Katherine Wattara",
    ],
)
def test_a_name_sounds_like_its_other_spellings_and_scripts(spellings):
    first, *others = spellings.split("|")
    assert [other for other in others if not sound_alike(first, other)] == []


@pytest.mark.parametrize("other", ["Kofi Mensah", "Ama Manso", "Mensah", "Adwoa Mensah", ""])
def test_other_names_do_not(other):
    assert not sound_alike("Ama Mensah", other)


@pytest.mark.parametrize(
    ("first", "second", "likeness"),
    [
        ({"reference": "007"}, {"reference": "7", "name": "Amma Mensa"}, Likeness.SAME),
        ({"reference": "7"}, {"reference": "7", "name": "7"}, Likeness.SAME),
        ({"reference": "7"}, {"reference": "7", "name": "Kofi Boateng"}, Likeness.UNSURE),
        ({"reference": "7", "sex": "male"}, {"reference": "7", "sex": "female"}, Likeness.UNSURE),
        ({"reference": "7"}, {"reference": "8"}, Likeness.DIFFERENT),
        ({"reference": "7", "phone": "0244550001"}, {"reference": "8", "phone": "0244550001"}, Likeness.SIMILAR),
        ({"phone": "0244550001"}, {"phone": "+233 24 455 0001", "year_of_birth": 1961}, Likeness.SAME),
        ({"phone": "0244550001"}, {"phone": "0244550001", "name": "Mensah Ama"}, Likeness.UNSURE),
        ({"phone": "0244550001"}, {"phone": "0244550002"}, Likeness.DIFFERENT),
        ({"phone": "0244550001"}, {}, Likeness.UNSURE),
        ({"year_of_birth": 1961}, {"date_of_birth": "1990-01-01"}, Likeness.DIFFERENT),
        ({"village": "Abnub"}, {"village": "Manfalut"}, Likeness.DIFFERENT),
    ],
)
def test_likeness_is_the_same_either_way_round(first, second, likeness):
    first, second = ({"name": "Ama Mensah"} | each for each in (first, second))
    assert compare(first, second) == compare(second, first) == likeness


def test_a_person_is_found_by_whatever_is_typed_and_nobody_else_is(world, elsewhere):
    add(world, **AMA)
    add(elsewhere, **AMA)
    add(world, name="Kofi Boateng", phone="0244550002", reference="KB/2019/0420", date_of_birth="1961-03-26")
    by_name = ["Mensah", "serwaa AMA", "Amma Mensa", "Ama Akosua Mensah", "mensah 1961", "Ama 25 March 1961"]
    by_detail = ["+233244550001", "020 155 0004", "25/03/1961", "1961-03-25", "kb 2019 42", "kb20190042", "2019-42"]
    assert {text: names(world, text) for text in by_name + by_detail} == {
        text: [AMA["name"]] for text in by_name + by_detail
    }
    for text in ("Kofi Mensah", "Mensah 1962", "0244550009", "42", "XY/2019/0042", "%", "'", "٫", "²²²²", "1" * 200):
        assert names(world, text) == []


def test_the_first_letters_of_words_find_a_name_after_any_that_they_spell_whole(world):
    add(world, **AMA)
    for name in ("Amadu Menson", "محمد أحمد", "Muhammad Konstantinou"):
        add(world, name=name)
    found = {
        "Ama": [AMA["name"], "Amadu Menson"],
        "serw": [AMA["name"]],
        "mens serwa": [AMA["name"]],
        "S Mensah": [AMA["name"]],
        "Serw 1961": [AMA["name"]],
        "Serw 0244550001": [AMA["name"]],
        "أحم": ["محمد أحمد"],
        "Mohamed Konstanti": ["Muhammad Konstantinou"],
        "Konstable": [],
        "Konstap": [],
        "K Mensah": [],
        "erwaa": [],
    }
    assert {text: names(world, text) for text in found} == found


def test_words_too_common_to_count_still_find_only_those_who_have_them_all(world, monkeypatch):
    monkeypatch.setattr(term_index, "MOST_COUNTED", 2)
    for name in ("Ama Mensah Sample", "Ama Boateng", "Ama Owusu", "Kofi Mensah", "Yaw Mensah"):
        add(world, name=name, year_of_birth=1961)
    assert [names(world, text) for text in ("Mensah Ama", "Mensah Ama 1961")] == [["Ama Mensah Sample"]] * 2


def test_the_closest_name_is_first_and_a_long_list_says_that_there_are_more(world):
    for name in ("Muhammad Ahmad", "Mohamed Ahmed", "Ahmed Mohamed", "Mohamed Ahmed Ali"):
        add(world, name=name)
    assert names(world, "Mohamed Ahmed") == ["Mohamed Ahmed", "Ahmed Mohamed", "Mohamed Ahmed Ali", "Muhammad Ahmad"]
    for number in range(18):
        add(world, name="Ahmed Sample", village=f"Village {number}")
    client = world.admin
    address = client.post("/people/", {"text": "ahmed"})["Location"]
    first, again, second = (client.get(address + page) for page in ("", "", "&page=2"))
    assert ("More people match" in first.text, "More people match" in second.text) == (True, False)
    assert [len(each.context["page"].rows) for each in (first, again, second)] == [20, 20, 2]
    assert "ahmed" not in f"{address} {dict(client.session)} {list(Event.objects.values())}".lower()
    assert "Ahmed" not in world.admin.get(address).text


def test_people_stored_before_search_terms_are_found_after_an_upgrade_even_with_bad_details(world):
    person, damaged = add(world, name="A"), add(world, name="B")
    person.seal_json("identity", {"name": "Ama Mensah", "phone": "abc", "date_of_birth": "2061-03-25", "sex": "female"})
    person.save()
    Person.objects.filter(id=damaged.id).update(sealed_identity=b"damaged")
    Person.objects.update(indexed=False)
    SearchTerm.objects.all().delete()
    index_everyone()
    assert names(world, "mensa") == ["Ama Mensah"]
    assert Person.objects.values_list("sex", "birth_year").get(id=person.id) == ("female", None)
    assert world.admin.get(f"/people/{person.id}/").text.count("Check this") == 2
    unchanged = {"name": "Ama Mensah", "phone": "abc", "date_of_birth": "2061-03-25", "messages": "no"}
    assert world.admin.post(f"/people/{person.id}/identity/", unchanged).status_code == 302


def test_what_is_typed_is_checked_and_fills_the_columns(world, elsewhere):
    world.configure(country="GH")
    clinic = world.campaign.site_set.create(name="North clinic")
    person = add(world, name="Ama Mensah")
    address = f"/people/{person.id}/identity/"
    wrong = {
        "phone": "024455",
        "other_phones": "0244550001, abc",
        "date_of_birth": "2061-03-25",
        "email": "ama",
        "last_screened_on": in_days(2),
        "home_clinic": elsewhere.campaign.site_set.create(name="Far").id,
        "diabetes_since": 1066,
    }
    assert set(world.admin.post(address, {"name": "Ama"} | wrong).context["form"].errors) == set(wrong)
    with pytest.raises(RefusedError, match="not a phone number"):
        correct_identity(world.administrator, person, {"name": "Ama", "phone": "abc"})
    right = {"name": "Ama", "year_of_birth": 63, "sex": "female", "home_clinic": clinic.id, "messages": "no"}
    world.admin.post(address, right | {"other_phones": "0244550001, +44 20 7946 0018"})
    columns = Person.objects.values_list("birth_year", "sex", "home_clinic", "accepts_messages")
    assert columns.get() == (in_days(0).year - 63, "female", clinic.id, False)
    assert names(world, "020 7946 0018") == ["Ama"]
    erasure.withdraw_consent(world.administrator, person)
    assert (columns.get(), SearchTerm.objects.count()) == ((None, "", None, True), 0)


def test_a_phones_visit_is_kept_and_its_untidy_details_are_set_aside(world):
    visit = uuid.uuid4()
    untidy = {"phone": "abc", "date_of_birth": "2061-03-25", "email": "x", "sex": "?", "year_of_birth": [1]}
    untidy |= {"home_clinic": "nowhere"}
    answers = [world.put_visit(visit, identity={"name": "Ama Mensah"} | untidy) for _ in range(2)]
    assert [each.status_code for each in answers] == [201, 200]
    assert set(answers[0].json()["set_aside"]) == set(untidy)
    person = Person.objects.get()
    assert set(person.unseal_json("identity")) == {"name", "unchecked"}
    assert "2061-03-25" in world.admin.get(f"/people/{person.id}/").text
    world.admin.post(f"/people/{person.id}/identity/", {"name": "Ama Mensah", "date_of_birth": "1961-03-25"})
    assert set(Person.objects.get().unseal_json("identity")["unchecked"]) == set(untidy) - {"date_of_birth"}


def test_status_follows_the_record(world):
    person = add(world, name="Ama Mensah")
    seen = []
    for what in ("declined", "reached", "moved", "returned", "died"):
        record(world.administrator, person, what)
        seen.append(Person.objects.get().status)
    assert seen == ["declined", "active", "moved", "active", "died"]


def test_a_last_screening_sets_the_due_date_sends_no_result_and_puts_off_nothing_found_here(world):
    person = add(world, name="Ama Mensah", last_screened_on=str(in_days(-300)))
    step = Person.objects.get().next_step
    assert (step.kind, step.due_on, Notice.objects.count()) == ("recall", in_days(-300) + timedelta(365), 0)
    world.grade(world.visit(person=person.id), right=3, left=0)
    correct_identity(world.administrator, person, {"name": "Ama Mensah", "last_screened_on": str(in_days(0))})
    assert Person.objects.get().next_step.kind == "refer"


def test_another_spelling_is_flagged_on_a_correction_and_a_merge_keeps_a_refusal_and_every_phone(world):
    first = add(world, name="Mohamed Ahmed", date_of_birth="1961-03-25", phone="0244550001", messages="yes")
    second = add(world, name="Someone Else")
    details = {"name": "محمد أحمد", "date_of_birth": "1961-03-25", "messages": "no"}
    correct_identity(world.administrator, second, details | {"phone": "0244550002", "other_phones": ["0244550001"]})
    merging.merge(world.administrator, Duplicate.objects.get())
    first.refresh_from_db()
    assert (first.accepts_messages, first.unseal_json("identity")["other_phones"]) == (False, ["0244550002"])
    assert names(world, "محمد") == ["Mohamed Ahmed"]


def test_adding_by_hand_shows_who_may_be_them_and_a_second_click_adds_nobody(world):
    known = add(world, **AMA)
    form = {"name": "Amma Mensah", "date_of_birth": "1961-03-25", "ticket": uuid.uuid4()}
    assert known.code in world.admin.post(world.url("people/add/"), form).text
    for _ in range(2):
        world.admin.post(world.url("people/add/"), form | {"anyway": ""})
    assert [each.next_step.kind for each in Person.objects.all()] == ["invite", "invite"]
