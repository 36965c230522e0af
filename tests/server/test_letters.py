"""Letters: their scripts, what each step's says, whole lists, the record of them, and a campaign's own wording."""

import io
import json
import uuid
import zipfile

import cv2
import numpy as np
import pypdfium2
import pytest

from okulo.audit.models import Action, Event
from okulo.campaigns.models import Site
from okulo.care.links import referral_link
from okulo.care.models import Notice, Printing
from okulo.exchange.visit_table import visit_rows
from okulo.letters import fonts, page, printing, sentences
from okulo.letters.wording_changes import SENTENCES
from okulo.people.identity import set_identity
from okulo.people.models import Person
from okulo.people.signals import announce_change
from okulo.privacy.erasure import withdraw_consent
from okulo.screening.models import Booking, ScreeningDay
from okulo.screening.signals import bookings_changed
from tests import images
from tests.server.care import in_days, record, screened
from tests.server.test_notices import news
from tests.server.world import content_of, days_ago

IDENTITY = {"name": "Abena <b>M</b> *x* {nb} #y $z", "phone": "+233205550147", "date_of_birth": "1961-03-25"}
# "Hospital", or "eye", in each script.
SCRIPTS = [
    *("अस्पताल", "হাসপাতাল", "மருத்துவமனை", "ఆసుపత్రి", "ಆಸ್ಪತ್ರೆ", "ആശുപത്രി", "હોસ્પિટલ", "ਹਸਪਤਾਲ", "ଡାକ୍ତରଖାନା", "රෝහල"),
    *(
        "โรงพยาบาล",
        "ໂຮງໝໍ",
        "មន្ទីរពេទ្យ",
        "ဆေးရုံ",
        "医院",
        "醫院",
        "びょういん",
        "병원",
        "ሆስፒታል",
        "آنکھ کا بڑا ہسپتال ٹ ں ے",
    ),
    *("בית חולים", "საავადმყოფო", "հիվանդանոց", "лікарня", "νοσοκομείο", "bệnh viện", "ilé ìwòsàn ẹ ɛ ɔ ɗ"),
]


def text_of(pdf):
    pages = pypdfium2.PdfDocument(pdf)
    return " ".join(" ".join(each.get_textpage().get_text_range() for each in pages).split())


def letter(world, person, to="patient", **form):
    return content_of(world.admin.post(f"/referrals/{person.id}/letter/", {"to": to, **form}))


def blank_letter(**options):
    parts = {"sender": "", "heading": ("", "", ""), "footnote": "", "language": "en", "from_right": False}
    return page.Letter(**parts | options, of_boxes="Boxes")


def registered(world, **identity):
    person = Person(id=uuid.uuid4(), campaign=world.campaign)
    set_identity(person, {"name": "Synthetic", "phone": "+233205550147"} | identity)
    person.save()
    announce_change([person.id])
    return person


def book(world, person, days=9):
    site, _new = Site.objects.get_or_create(campaign=world.campaign, name="Market hall")
    day = ScreeningDay.objects.create(campaign=world.campaign, site=site, date=in_days(days), places=9)
    booking = Booking.objects.create(day=day, person=person)
    bookings_changed.send(None, bookings=[booking])
    return booking


def written(day):
    return f"{day.day} {day:%B %Y}"


def test_every_script_is_drawn_and_a_missing_character_is_a_box_with_a_warning():
    def drawn(texts):
        letters = [blank_letter() for _ in texts]
        for each, text in zip(letters, texts, strict=True):
            each.paragraph(text)
        pdf = page.as_pdf("", [each.document for each in letters])
        tops = [each.render(2, crop=(0, 735, 300, 70)).to_numpy()[..., 0] < 128 for each in pypdfium2.PdfDocument(pdf)]
        return tops, text_of(pdf)

    inks, words = drawn(SCRIPTS)
    boxes, warned = drawn(["ཀ" * count for count in range(1, 13)])
    assert all(ink.sum() > 40 for ink in [*inks, boxes[1]])
    assert not any(np.array_equal(ink, box) for ink in inks for box in boxes)
    assert ("Boxes" in words, "Boxes" in warned, fonts.unprintable("".join(SCRIPTS))) == (False, True, set())
    assert all(word in words for word in ("अस्पताल", "โรงพยาบาล", "医院", "병원", "ሆስፒታል"))


@pytest.mark.parametrize(("kept", "printed"), [(1600, 1600), (1800, 900), (4000, 1000)])
def test_a_letters_image_is_halved_no_further_than_print_can_show(kept, printed):
    with_picture = blank_letter()
    with_picture.pictures([("Right", images.encode(images.retina(400).resize((kept, kept * 3 // 4))))])
    objects = pypdfium2.PdfDocument(page.as_pdf("", [with_picture.document]))[0].get_objects()
    assert [each.get_px_size()[0] for each in objects if isinstance(each, pypdfium2.PdfImage)] == [printed]


def test_the_patients_letter_is_in_plain_words_and_the_clinicians_have_the_grades(world):
    context = {"diabetes": "type_2", "diabetes_years": 9, "acuity_right": "6/9", "acuity_left": "6/6", "dilated": True}
    context |= {"pinhole_right": "6/6", "pinhole_left": "6/6", "symptoms": "none", "pregnant": False}
    person = screened(world, {"stage": 4, "laser": True}, identity=IDENTITY, context=context)
    plain, hospital, doctor = (letter(world, person, to) for to in ("patient", "hospital", "doctor"))
    eyes = "Right eye Fragile new blood vessels. Marks of earlier treatment. Left eye"
    assert all(text in text_of(plain) for text in (eyes, "as soon as you can", "Eye clinic"))
    assert "roliferative" not in text_of(plain)
    for clinical in map(text_of, (hospital, doctor)):
        assert all(text in clinical for text in ("Right eye Stage: Proliferative", "Laser", "Type 2", "1961-03-25"))
    pages = pypdfium2.PdfDocument(hospital)
    assert sum(isinstance(part, pypdfium2.PdfImage) for each in pages for part in each.get_objects()) == 2
    assert len(pages) == 2
    for each in pages:
        words = each.get_textpage().get_text_range()
        assert all(text in words for text in (IDENTITY["name"], person.code, written(in_days(0))))
    for pdf in (plain, hospital):
        picture = pypdfium2.PdfDocument(pdf)[0].render(3).to_numpy()
        assert cv2.QRCodeDetectorAruco().detectAndDecode(picture)[0] == referral_link(person.id)
    assert Event.objects.filter(action=Action.EXPORTED).count() == 3
    assert Notice.objects.results().get().visit == person.visits.get()


def test_a_slip_is_one_small_page_with_the_step_and_the_code_and_no_finding(world):
    world.configure(contact="Ring 020 555 0100 on weekdays from eight to four")
    world.campaign.facility_set.update(address="12 Long Hospital Road, behind the market", phone="020 555 0101")
    waiting = world.visit().person
    referred = screened(world, 4, identity=IDENTITY)
    record(world.administrator, referred, "booked", day=in_days(9))
    for person, wanted in ((waiting, "waiting to be read"), (referred, "Long Hospital Road")):
        pdf = letter(world, person, "slip")
        [sheet] = pypdfium2.PdfDocument(pdf)
        assert [round(side * 25.4 / 72) for side in sheet.get_size()] == [105, 148]
        assert cv2.QRCodeDetectorAruco().detectAndDecode(sheet.render(3).to_numpy())[0] == referral_link(person.id)
        assert (wanted in text_of(pdf), person.code in text_of(pdf), "Fragile" in text_of(pdf)) == (True, True, False)
    assert (Notice.objects.sent().filter(topic="slip").count(), Notice.objects.results().count()) == (1, 1)


def test_whoever_prints_a_letter_is_told_what_it_will_lack(world):
    pages = (f"/referrals/{screened(world).id}/", "/referrals/?write=1")
    gaps = ("say how to reach you", "say where this hospital is")
    world.campaign.facility_set.update(address="", phone="")
    assert all(gap in world.admin.get(each).text for gap in gaps for each in pages)
    world.configure(contact="020 555 0100")
    world.campaign.facility_set.update(phone="020 555 0101")
    assert not any(gap in world.admin.get(each).text for gap in gaps for each in pages)


def test_results_are_listed_until_they_are_sent_or_spoken(world):
    def waiting():
        return {step.person for step, *_ in world.admin.get("/referrals/?tab=results").context["rows"]}

    well, rung, written_then_rung = (screened(world, stage) for stage in (0, 3, 1))
    registered(world)
    world.visit()
    assert waiting() == {well, rung, written_then_rung}
    record(world.administrator, rung, "reached")
    printed = world.admin.post("/referrals/?tab=results&write=1", {"way": "letters"})["Location"]
    assert (waiting(), Notice.objects.results().count()) == (set(), 2)
    record(world.administrator, written_then_rung, "reached")
    world.admin.post(printed, {"withdraw": ""})
    assert waiting() == {well}


def test_one_damaged_identity_stops_no_list_letter_or_export(world):
    damaged = screened(world)
    screened(world, identity={"name": "Whole Sample"})
    Person.objects.filter(id=damaged.id).update(sealed_identity=b"damaged")
    for path in ("/calls/", "/referrals/", "/referrals/?copy=print"):
        assert all(text in world.admin.get(path).text for text in (damaged.code, "Whole Sample"))
    world.admin.post("/referrals/?write=1", {"way": "letters"})
    assert Notice.objects.results().count() == 2
    assert len(list(visit_rows(world.campaign))) == 3


def test_an_eye_is_called_well_only_when_it_was_clear_and_finally_graded(world):
    unclear = world.visit()
    world.grade(unclear, right="ungradable", left=0)
    assert "Right eye The picture was not clear enough. Left eye No changes" in text_of(letter(world, unclear.person))
    one_eye = world.visit(["right"])
    world.grade(one_eye, right=0)
    assert "Left eye It was not photographed." in text_of(letter(world, one_eye.person))
    world.configure(reading_policy="double")
    world.readers(3)
    provisional = text_of(letter(world, screened(world, 4)))
    assert ("Right eye Fragile" in provisional, "No changes" in provisional) == (True, False)


def test_a_letter_suits_the_present_step(world):
    def says(person, wanted, unwanted):
        words = text_of(letter(world, person))
        assert (wanted in words, unwanted in words) == (True, False), words

    new = registered(world)
    says(new, "choose a day", "result")
    book(world, new)
    says(new, f"appointment on {written(in_days(9))}. Where to go Market hall", "choose a day")
    says(screened(world, 0, captured_at=days_ago(400)), "You were due for photographs", "no damage")
    in_time = screened(world, 2)
    record(world.administrator, in_time, "booked", day=in_days(9))
    says(in_time, "Please come to your appointment", "eye doctor by")
    person = screened(world, 4, captured_at=days_ago(60))
    says(person, "You were due to see an eye doctor", "at the latest")
    record(world.administrator, person, "booked", day=in_days(-3))
    says(person, "If you did not go", "Please come to")
    record(world.administrator, person, "missed")
    says(person, "You missed your appointment", "Please come to")
    record(world.administrator, person, "booked", day=in_days(0))
    says(person, "is too late", "You missed")
    record(world.administrator, person, "attended")
    says(person, "You were seen", "eye doctor by")
    record(world.administrator, person, "treated", day=in_days(90))
    says(person, "should see you again", "Fragile")
    record(world.administrator, person, "died")
    assert world.admin.post(f"/referrals/{person.id}/letter/", {"to": "patient"}).status_code == 409


def test_a_letter_is_in_the_patients_language_and_arabic_is_joined_and_set_from_the_right(world):
    person = registered(world, name="سسسسسس", language="ar")
    assert "dépistage" in text_of(letter(world, person, language="fr"))
    first = pypdfium2.PdfDocument(letter(world, person))[0]
    text = first.get_textpage()
    start = text.get_text_range().index("سسسسسس")
    left, bottom, right, top = zip(*(text.get_charbox(start + offset) for offset in range(6)), strict=True)
    margins = (min(left) - 2, min(bottom) - 2, first.get_width() - max(right) - 2, first.get_height() - max(top) - 2)
    ink = first.render(6, crop=margins).to_numpy()[..., 0] < 128
    assert cv2.connectedComponents(ink.astype("uint8"))[0] - 1 == 1
    assert min(left) > first.get_width() / 2


def test_a_list_is_printed_once_in_turns_and_never_to_the_dead(world, elsewhere, monkeypatch):
    monkeypatch.setattr(printing, "MOST_LETTERS", 12)
    people = [registered(world) for _ in range(14)]
    registered(elsewhere)
    record(world.administrator, people.pop(), "declined")

    def write():
        return world.admin.post("/referrals/?tab=invited&write=1", {"way": "letters"})

    first, second = write().url, write().url
    assert write().status_code == 409
    assert sorted(each.person_id for each in Notice.objects.invitations()) == sorted(each.id for each in people)
    dead = Printing.objects.earliest("at").letters.first().person
    record(world.administrator, dead, "died")
    pdf = content_of(world.admin.post(first, {"pdf": ""}))
    assert (len(pypdfium2.PdfDocument(pdf)), dead.code in text_of(pdf)) == (11, False)
    assert "out of date" in world.admin.get(first).text

    world.admin.post(second, {"withdraw": ""})
    assert (Notice.objects.invitations().count(), write().status_code) == (12, 302)
    assert world.admin.get("/referrals/letters/").text.count("Patient letter") == 3


def test_a_letter_invites_to_a_booking_unless_it_was_never_sent(world):
    booking = book(world, registered(world))
    letter(world, booking.person)
    assert Booking.objects.invited().get().must_be_told is False
    printing.withdraw(world.administrator, Printing.objects.get())
    assert Booking.objects.values_list("invited_at", "must_be_told").get() == (None, True)

    letter(world, booking.person)
    Booking.objects.update(state="cancelled", must_be_told=True)
    bookings_changed.send(None, bookings=list(Booking.objects.all()))
    assert f"on {written(in_days(9))} has been cancelled" in text_of(letter(world, booking.person))
    assert Booking.objects.get().must_be_told is False
    printing.withdraw(world.administrator, Printing.objects.latest("at"))
    assert Booking.objects.get().must_be_told is True


def test_a_letter_is_kept_as_printed_given_in_their_own_copy_and_erased(world):
    person = screened(world, 2, identity=IDENTITY)
    letter(world, person)
    kept = Notice.objects.results().get()
    world.grade(person.visits.get(), reason="New vessels", right=0, left=4)
    record(world.administrator, person, "treated", day=in_days(90))
    copy = text_of(content_of(world.admin.post(f"/referrals/letters/copies/{kept.id}/")))
    assert all(text in copy for text in ("Copy for the record", "Right eye Damaged small"))
    assert b"Abena" not in bytes(kept.sealed_letter)

    files = zipfile.ZipFile(io.BytesIO(content_of(world.admin.post(f"/people/{person.id}/copy/"))))
    summary = text_of(files.read("summary.pdf"))
    assert all(text in summary for text in (IDENTITY["name"], "Left eye Fragile", "Seen and treated", "Letter: Result"))
    assert text_of(files.read("letters.pdf")) == copy
    assert [each["channel"] for each in json.loads(files.read("record.json"))["letters_and_texts"]] == ["print"]
    withdraw_consent(world.administrator, person)
    assert not Notice.objects.exclude(sealed_letter=None).exists()


def test_a_campaign_adds_a_language_and_edits_the_wording_of_letters_and_texts(world, elsewhere, texts):
    def word(language, **own):
        english = {"title": sentences.TITLES["invitation"], "text": SENTENCES[0], "come": sentences.COME}
        form = {f"sentence-{SENTENCES.index(english[name])}": words for name, words in own.items()}
        return world.admin.post(world.url(f"messages/{language}/"), form)

    add = world.url("messages/"), {"form": "language", "code": "HI", "name": "हिन्दी", "based_on": "fr"}
    assert [world.admin.post(*add).status_code for _ in range(2)] == [302, 200]
    assert "{date}" in word("hi", come="आइए {tarikh}").context["form"].errors.as_text()
    assert "be printed: ཀ" in word("hi", title="ཀ").text
    assert word("hi", title="आँखों की जाँच {nb} %s", text="जाँच {0.name}").status_code == 302
    word("en", title="Come and be seen")

    person = registered(world, language="hi")
    assert all(text in text_of(letter(world, person)) for text in ("जाँच {nb} %s", "Date de cette lettre"))
    world.admin.post(f"/referrals/{person.id}/text/")
    assert news(texts)[0].startswith("जाँच {0.name} Code")
    assert "जाँच" in text_of(content_of(world.admin.get(world.url("messages/hi/?samples"))))
    assert "An invitation" in text_of(letter(elsewhere, registered(elsewhere)))

    world.configure(language="hi")
    assert world.admin.post(world.url("messages/hi/"), {"remove": ""}).status_code == 400
    world.configure(language="en")
    world.admin.post(world.url("messages/hi/"), {"remove": ""})
    assert "Come and be seen" in text_of(letter(world, person))


def test_whoever_writes_to_a_list_is_told_if_it_will_give_no_way_to_reply(world):
    for contact, is_told in (("", True), ("Ring 020 555 0100", False)):
        world.configure(contact=contact)
        assert ("how to reach you" in world.admin.get("/referrals/?write=1").text) == is_told


def test_a_list_is_texted_once_and_only_with_consent(world, texts):
    willing = registered(world)
    registered(world, messages="no")
    registered(world, phone="")
    for _ in range(2):
        world.admin.post("/referrals/?tab=invited&write=1", {"way": "texts"})
    assert ["You are invited" in text and willing.code in text for text in news(texts)] == [True]
    assert (Notice.objects.count(), Notice.objects.invitations().get().person) == (2, willing)
    unreached = world.admin.post("/referrals/?tab=invited&write=1", {"way": "unreached"}, follow=True)
    assert (unreached.context["printable"], willing.code in unreached.text) == (2, False)


def test_a_booking_is_texted_reminded_of_and_taken_back(world, texts, later):
    booking = book(world, registered(world))
    assert [f"{written(in_days(9))} at Market hall" in text for text in news(texts)] == [True]
    assert Booking.objects.invited().get() == booking
    later(days=7)
    assert ["Please remember" in text for text in news(texts) + news(texts)] == [True]
    Booking.objects.update(state="cancelled", must_be_told=True)
    bookings_changed.send(None, bookings=list(Booking.objects.all()))
    assert ["has been cancelled" in text for text in news(texts)] == [True]
    assert Booking.objects.get().must_be_told is False
