import io
from contextlib import suppress
from datetime import date

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given, settings
from hypothesis import strategies as st

from okulo.common.errors import OperatorError
from okulo.people.models import Person
from okulo.people.roster_file import read_roster
from okulo.screening.models import Visit
from tests.server.world import healthy

CLEAN = (
    "name,phone,date_of_birth,reference\nAbéna Mensah,0205550147,1961-03-25,007\nكريم حسن,0241112222,1958-11-30,012\n"
)


def people(content, **options):
    roster = read_roster(content if isinstance(content, bytes) else content.encode(), **options)
    assert (roster.problems, roster.ambiguous_date) == ([], "")
    return list(roster.people.values())


def workbook(*sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        for column, digits in (("B", 10), ("D", 3)):
            for cell in sheet[column]:
                cell.number_format = "0" * digits
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Diabetes clinic,,,\n\n" + CLEAN + ",,,\n\n",
        CLEAN.replace(",", " \t "),
        CLEAN.replace("name,phone,date_of_birth,reference", "Nom complet,Téléphone,D.O.B. (dd/mm/yyyy),MRN"),
        CLEAN.replace("1961-03-25", "25/03/1961").replace("1958-11-30", "30-Nov-58"),
        CLEAN.replace("1961-03-25", '"March 25th, 1961"').replace("1958-11-30", "1958-11-30 00:00:00"),
        CLEAN.replace("1961-03-25", "25 mars 1961").replace("1958-11-30", "٣٠/١١/١٩٥٨"),
        CLEAN.replace("0205550147", "'0205550147").replace("007", '="007"').replace("Abéna M", "Abéna\u00a0 M"),
        "First name,Surname,Mobile,DOB,ID\nAbéna,Mensah,0205550147,19610325,007\nكريم,حسن,0241112222,30.11.1958,012\n",
        workbook(
            [["Notes"]],
            [
                ["Roster"],
                ["Name", "Phone", "Date of birth", "Record number"],
                ["Abéna Mensah", 205550147, date(1961, 3, 25), 7],
                ["كريم حسن", "0241112222", "30/11/1958", 12.0],
            ],
        ),
    ],
    ids=range(12),
)
def test_a_roster_as_people_save_it_reads_like_a_clean_one(saved):
    assert people(saved) == people(CLEAN)
    assert people(CLEAN)[0] == {
        "name": "Abéna Mensah",
        "phone": "0205550147",
        "reference": "007",
        "date_of_birth": "1961-03-25",
    }


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_as_the_cause_and_can_be_chosen(encoding):
    content = "name\nAbéna\n".encode(encoding)
    with pytest.raises(OperatorError, match="encoding"):
        read_roster(content)
    assert people(content, encoding=encoding) == [{"name": "Abéna"}]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (",0205550147,,", "name is missing"),
        ("Ab??na,,,", "letters were lost"),
        ("Kofi,2.33206E+11,,", "rounded"),
        ("Kofi,0205550147 / 0241112222,,", "not one phone number"),
        ("Kofi,,31/02/1960,", "not a possible date"),
        ("Kofi,,2999-01-01,", "not a possible date"),
        ("Kofi,,22365,", "not a possible date"),
        ("Kofi,,25/03/20,", "either century"),
        ("Kofi,,,007", "Row 2 has the same record number"),
    ],
)
def test_a_bad_row_is_reported_by_its_number(row, problem):
    [(line, message)] = read_roster(f"{CLEAN}{row}\n".encode()).problems
    assert (line, problem in message) == (4, True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"phone\n1\n", "headed"),
        (b"name\n", "lists nobody"),
        (b"\xd0\xcf\x11\xe0 old", "old .xls"),
        (workbook([["Name"], ["A"]])[:900], "damaged"),
        (workbook([["Name"], ["A"]], [["Name"], ["B"]]), "Several sheets"),
        (b"name\n" + b"A\n" * 50_001, "50,000"),
    ],
    ids=range(6),
)
def test_an_unusable_file_says_why(content, cause):
    with pytest.raises(OperatorError, match=cause):
        read_roster(content)


@settings(max_examples=300)
@given(st.sampled_from([CLEAN.encode(), workbook([["Name", "DOB"], ["A", "1/2/1960"]])]), st.data())
def test_a_mangled_file_is_read_or_refused_and_never_crashes(content, data):
    at = data.draw(st.integers(0, len(content)))
    noise = data.draw(st.binary(max_size=12) | st.text('0123456789/-",;\n\0² é', max_size=12).map(str.encode))
    with suppress(OperatorError):
        roster = read_roster(content[:at] + noise + content[at + data.draw(st.integers(0, 12)) :])
        assert roster.problems or all(person["name"] for person in roster.people.values())


def upload(world, text):
    return world.admin.post(world.url("import/"), {"file": SimpleUploadedFile("roster.csv", text.encode())})["Location"]


def test_an_ambiguous_date_is_asked_about_and_a_bad_row_imports_nothing(world):
    url = upload(world, CLEAN + "Kofi,,03/04/1960,\n")
    assert "Does the day or the month come first" in world.admin.get(url).text
    assert world.admin.post(url).status_code == 400
    assert world.admin.post(upload(world, CLEAN + "Kofi,,never,\n")).status_code == 400
    assert not Person.objects.exists()
    world.admin.post(f"{url}?order=month_first")
    assert "1960-03-04" in {each.unseal_json("identity")["date_of_birth"] for each in Person.objects.all()}
    assert world.admin.post(f"{url}?order=month_first").status_code == 404


def test_importing_again_adds_nobody_and_camera_files_find_their_person(world):
    for _ in range(2):
        world.admin.post(upload(world, CLEAN + CLEAN.partition("\n")[2]))
    assert Person.objects.filter(invited=True).count() == 2
    image = healthy()

    def send(name, content):
        form = {
            "file": SimpleUploadedFile(name, content),
            "modified": 1_700_000_000_000,
            "participant": "007",
            "eye": "left",
        }
        return world.admin.post(world.url("import/file/"), form, headers={"X-Requested-With": "fetch"}).json()

    assert [send(name, image)["outcome"] for name in ("a.jpg", "b.jpg", "Thumbs.db")] == ["sent", "known", "ignored"]
    assert "PDF" in send("c.jpg", b"%PDF-1.4")["message"]
    assert Visit.objects.get().person.unseal_json("identity")["name"] == "Abéna Mensah"
