"""Reading rosters as people save them, and importing them without losing or merging anyone."""

import io
import json
from contextlib import suppress
from datetime import date, timedelta
from unittest import mock

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from okulo.care import planning
from okulo.care.models import NextStep, Notice
from okulo.cli.commands import import_people
from okulo.cli.main import build_parser
from okulo.common.errors import OperatorError
from okulo.exchange.roster import drafts, writing
from okulo.exchange.roster.importing import Roster
from okulo.exchange.roster.report import notes_on
from okulo.exchange.roster.sheet import Options, read_sheet
from okulo.exchange.roster.turns import turn_to_import
from okulo.people.corrections import correct_identity
from okulo.people.models import Duplicate, HeldRow, Person
from okulo.people.search import search
from okulo.screening.models import Visit
from tests.server.care import in_days, record
from tests.server.world import healthy

CLEAN = (
    "name,phone,date_of_birth,reference\nAbéna Mensah,0205550147,1961-03-25,007\nكريم حسن,0241112222,1958-11-30,012\n"
)


def read(world, content, **options):
    return Roster(None, world.campaign, content if isinstance(content, bytes) else content.encode(), Options(**options))


def people(world, content, **options):
    return [row.identity for row in read(world, content, **options).rows if row.why != "nobody"]


def imported(world, content, **options):
    """Imports a roster, checks that its preview told the truth, and gives each row's outcome."""
    preview, roster = (read(world, content, **options) for _ in range(2))
    list(preview.preview())
    with turn_to_import(world.campaign) as renew:
        list(roster.carry_out(renew, world.campaign.id))
    assert [(row.outcome, row.why) for row in preview.rows] == [(row.outcome, row.why) for row in roster.rows]
    return [row.outcome.value for row in roster.rows]


def registered():
    return sorted((each.unseal_json("identity") for each in Person.objects.all()), key=lambda each: each["name"])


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
        "Diabetes clinic,,,\n\n" + CLEAN + ",,,\n\nname,phone,date_of_birth,reference\nTotal,2,,\nPage 1 of 1\n",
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
def test_a_roster_as_people_save_it_reads_like_a_clean_one(world, saved):
    assert people(world, saved) == people(world, CLEAN)
    assert people(world, CLEAN)[0] == {
        "name": "Abéna Mensah",
        "phone": "0205550147",
        "reference": "007",
        "date_of_birth": "1961-03-25",
    }


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_as_the_cause_and_can_be_chosen(world, encoding):
    content = "name\nAbéna\n".encode(encoding)
    with pytest.raises(OperatorError, match="encoding"):
        read(world, content)
    assert people(world, content, encoding=encoding) == [{"name": "Abéna"}]


def test_an_untidy_cell_is_read_or_set_aside_and_holds_up_nothing(world):
    cases = [
        ("Born", "1961", {"year_of_birth": 1961}),
        ("Born", "22365", {"date_of_birth": "1961-03-25"}),
        ("Born", "unknown", {}),
        ("Born", "03/04/1960", {"year_of_birth": 1960, "unchecked": {"date_of_birth": "03/04/1960"}}),
        ("Né(e) le", "03/11/1958", {"date_of_birth": "1958-11-03"}),
        ("DOB (mm/dd/yyyy)", "03/11/1958", {"date_of_birth": "1958-03-11"}),
        *(("Born", text, {"unchecked": {"date_of_birth": text}}) for text in ("31/02/1960", "2061-01-01", "25/03/20")),
        ("Age", "63 yrs", {"year_of_birth": in_days(0).year - 63}),
        ("Age", "630", {"unchecked": {"year_of_birth": "630"}}),
        ("Phone 2", "0244 550 003 / 0201 550 004", {"phone": "0244 550 003", "other_phones": ["0201 550 004"]}),
        ("Contact", "0244 550 003 0201 550 004", {"phone": "0244 550 003", "other_phones": ["0201 550 004"]}),
        ("Phone", "244550005.0", {"phone": "244550005"}),
        *(("Phone", text, {}) for text in ("N/A", "-", "0")),
        *(("Phone", text, {"unchecked": {"phone": text}}) for text in ("abc", "2.33206E+11")),
        ("MRN", "2.33206E+11", {"unchecked": {"reference": "2.33206E+11"}}),
        ("N° dossier", "D-204", {"reference": "D-204"}),
        ("Language", "Twi", {"unchecked": {"language": "Twi"}}),
        ("Village", "\x1b[32mAbnub\x1b[0m\0\0", {"village": "Abnub"}),
        ("Sexe", "H", {"sex": "male"}),
        ("SMS consent", "N", {"messages": "no"}),
        ("Diabetes type", "T2DM", {"diabetes": "type_2"}),
        ("Last screened", "March 2020", {"last_screened_on": "2020-03-01"}),
    ]
    for heading, cell, details in cases:
        assert people(world, f"Nom du patient;{heading}\nKofi;{cell}\n") == [{"name": "Kofi"} | details], cell


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"name\n", "lists nobody"),
        (b"\xd0\xcf\x11\xe0 old", "old .xls"),
        (workbook([["Name"], ["A"]])[:900], "damaged"),
        (workbook([["Name"], ["A"]], [["Name"], ["B"]]), "Several sheets"),
        (b"name\n" + b"A\n" * 250_001, "250,000"),
    ],
    ids=range(5),
)
def test_an_unusable_file_says_why(content, cause):
    with pytest.raises(OperatorError, match=cause):
        read_sheet(content, Options())


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(content=st.sampled_from([CLEAN.encode(), workbook([["Name", "DOB"], ["A", "1/2/1960"]])]), data=st.data())
def test_a_mangled_file_is_read_or_refused_and_never_crashes(world, content, data):
    at = data.draw(st.integers(0, len(content)))
    noise = data.draw(st.binary(max_size=12) | st.text('0123456789/-",;\n\0² é', max_size=12).map(str.encode))
    with suppress(OperatorError):
        roster = read(world, content[:at] + noise + content[at + data.draw(st.integers(0, 12)) :])
        list(roster.preview())
        assert all(row.identity["name"] for row in roster.rows if row.outcome == "added")


def test_namesakes_families_and_counted_rows_are_all_kept_and_a_second_import_changes_nothing(world):
    files = [
        "List;;\nPatient No;Patient Name;Sex\n3003;Mary Sample;F\n3004;Mary Sample;F\n",
        "ID,Name,Phone\n1,Abla Sample,0244550006\n2,Selasi Sample,0244550007\n",
        "ID,Name,Phone\n1,Fuseini Sample,0244550008\n2,Memuna Sample,0244550009\n",
        "Name,Phone,Age\nAhmed Mohamed,01005550010,68\nMohamed Ahmed,01005550010,41\n",
        "Name,Village\nFatima Ali,Abnub\nFatima Ali,Manfalut\n",
        "Name\nYaw Sample\nAkua Sample\n",
    ]
    assert [imported(world, each) for each in files] == [["added"] * 2] * len(files)
    assert [imported(world, each) for each in files] == [["unchanged"] * 2] * len(files)
    assert (Person.objects.count(), NextStep.objects.count(), Duplicate.objects.count()) == (12, 12, 0)


def test_a_later_import_fills_in_a_camera_folders_person_and_replaces_nothing_unless_told_to(world):
    world.visit((), identity={"name": "007", "reference": "007"}, consent="held_by_sender")
    assert imported(world, CLEAN) == ["updated", "added"]
    assert imported(world, "Name,MRN,Village,SMS\n,007,Abnub,no\n") == ["updated"]
    later = "Name,MRN,Phone,Village,SMS\nAbena Mensah,7,0201550004,Manfalut,yes\n"
    assert imported(world, later) == ["updated"]
    filled = people(world, CLEAN)[0] | {"village": "Abnub", "messages": "no", "other_phones": ["0201550004"]}
    assert registered()[0] == filled
    assert imported(world, later, overwrite=True) == ["updated"]
    assert registered()[0] == filled | {"village": "Manfalut"}
    [found] = search(world.administrator, [world.campaign.id], "abena 0201550004").matches
    assert found.person == Visit.objects.get().person


def test_clinic_last_screening_and_status_reach_the_next_step_and_nobody_is_texted(world):
    rows = [f"A One,North,{in_days(-400)},", "B Two,north,,Deceased", "C Three,,,under hospital care", "D Four,South,,"]
    content = "\n".join(["Name,Clinic,Last screened,Status", *rows])
    assert imported(world, content) == ["added"] * 4
    columns = ("person__status", "kind", "due_on", "clinic__name")
    assert set(NextStep.objects.values_list(*columns)) == {
        ("active", "recall", in_days(-400) + timedelta(365), "North"),
        ("died", "none", None, "North"),
        ("hospital_care", "hospital_care", in_days(180), None),
        ("active", "invite", in_days(90), "South"),
    }
    quickly = list(NextStep.objects.order_by("person").values())
    planning.refresh(list(Person.objects.values_list("id", flat=True)))
    assert (list(NextStep.objects.order_by("person").values()), Notice.objects.count()) == (quickly, 0)


def test_a_preview_says_who_is_listed_as_gone(world):
    roster = read(world, "Name,Status\nA One,active\nB Two,Deceased\n")
    list(roster.preview())
    assert [notes_on(row) for row in roster.rows] == [[], ["The file gives their status as “Died”."]]


def test_a_roster_ends_no_referral_unasked_and_an_old_one_does_not_undo_a_return(world):
    visit = world.visit(identity={"name": "Esi Sample", "reference": "H-1"})
    world.grade(visit, right=2, left=0)
    content = "Name,MRN,Status\nEsi Sample,H-1,died\nKofi Sample,H-2,moved\n"
    assert imported(world, content) == ["needs_review", "added"]
    record(world.administrator, Person.objects.get(status="moved"), "returned")
    assert imported(world, content) == ["needs_review", "unchanged"]
    assert set(Person.objects.values_list("status", flat=True)) == {"active"}
    settle(world, 2, same=visit.code)
    assert Person.objects.get(id=visit.person_id).status == "died"


def settle(world, line, **choice):
    address = world.url(f"import/review/{HeldRow.objects.waiting().get(line=line).id}/")
    shown = {name: value for name, value in world.admin.get(address).context["form"].initial.items() if value}
    return world.admin.post(address, shown | choice)


def test_each_doubtful_row_waits_and_is_settled_once(world):
    rows = ["Ama Sample,7,", "Kofi Other,7,", "Ama Sample,,0244550001", "Yaw Plain,,", "Yaw Plain,,", ",,0244550002"]
    content = "\n".join(["Name,MRN,Phone", *rows, "Ab??na,,", "Sample,Esi,8,0244550003"])
    held = ["needs_review"] * 2
    assert imported(world, content) == ["added", *held, "added", *held, *held]
    assert imported(world, content) == ["unchanged", *held, "unchanged", *held, *held]
    assert "Rows to review: 6" in world.admin.get("/people/").text
    assert "Kofi Other" in world.admin.get(world.url("import/review/")).text

    assert "Someone else has this record number" in settle(world, 3, new="").text
    settle(world, 3, new="", reference="70")
    settle(world, 4, same=search(world.administrator, [world.campaign.id], "Ama").matches[0].person.code)
    settle(world, 6, new="")
    assert settle(world, 7, new="").context["form"].errors.keys() == {"name"}
    settle(world, 7, leave_out="")
    settle(world, 8, new="", name="Abéna")
    settle(world, 9, new="", name="Esi Sample", reference="8", phone="0244550003", forget="on")
    assert [(each["name"], each.get("phone")) for each in registered()] == [
        *[("Abéna", None), ("Ama Sample", "0244550001"), ("Esi Sample", "0244550003"), ("Kofi Other", None)],
        *[("Yaw Plain", None)] * 2,
    ]
    assert not HeldRow.objects.exclude(sealed_identity=None).exists()
    assert imported(world, content) == [*["unchanged"] * 5, "needs_review", *["unchanged"] * 2]


def test_one_person_under_two_record_numbers_is_added_and_flagged(world):
    assert imported(world, "Name,MRN,DOB\nAma Sample,1,1961-03-25\nAmma Sample,2,1961-03-25\n") == ["added"] * 2
    assert Duplicate.objects.count() == 1


def test_an_import_that_was_cut_short_is_finished_by_running_it_again(world, monkeypatch):
    monkeypatch.setattr(writing, "ADDED_AT_ONCE", 1)
    with mock.patch.object(planning, "start", wraps=planning.start) as start, pytest.raises(ZeroDivisionError):  # noqa: PT012
        start.side_effect = [mock.DEFAULT, ZeroDivisionError]
        imported(world, CLEAN)
    assert (Person.objects.count(), NextStep.objects.count()) == (1, 1)
    assert sorted(imported(world, CLEAN)) == ["added", "unchanged"]


def test_a_correction_made_during_an_import_is_kept(world):
    imported(world, "Name,MRN\nAma Sample,1\n")
    with turn_to_import(world.campaign) as renew:
        steps = read(world, "Name,MRN,Village\nAma Sample,1,Abnub\n").carry_out(renew, world.campaign.id)
        next(steps)
        correct_identity(world.administrator, Person.objects.get(), {"name": "Ama Other", "reference": "1"})
        list(steps)
    assert registered() == [{"name": "Ama Other", "reference": "1", "village": "Abnub"}]


def upload(world, text):
    return world.admin.post(world.url("import/"), {"file": SimpleUploadedFile("roster.csv", text.encode())})["Location"]


def test_any_column_can_be_mapped_and_only_what_was_previewed_is_imported(world):
    url = upload(world, "Jina,Kuzaliwa\nAma Sample,03/04/1960\n")
    assert "Say which column holds the names" in world.admin.get(url).text
    assert world.admin.post(url).status_code == 400
    form = {"encoding": "utf-8-sig", "heading_row": 1, "1": "name", "2": "date_of_birth"}
    preview = world.admin.post(url, form, follow=True).text
    assert ("Does the day or the month come first" in preview, ">1960<" in preview) == (True, True)
    form["date_order"] = "month_first"
    world.admin.post(url, form)
    assert not Person.objects.exists()
    for _ in range(2):
        assert "People added: 1" in world.admin.post(url, form, follow=True).text
    assert registered() == [{"name": "Ama Sample", "date_of_birth": "1960-03-04"}]


def test_a_large_roster_is_left_to_a_chore_and_waits_for_another_import(world, monkeypatch):
    monkeypatch.setattr(drafts, "DONE_AT_ONCE", 0)
    url = upload(world, CLEAN)
    assert "being read" in world.admin.get(url).text
    drafts.work_on_drafts()
    world.admin.post(url)
    with turn_to_import(world.campaign):
        drafts.work_on_drafts()
    assert ("being imported" in world.admin.get(f"{url}progress/").text, Person.objects.count()) == (True, 0)
    drafts.work_on_drafts()
    assert "People added: 2" in world.admin.get(url).text


def test_the_command_prints_one_object_for_each_row_that_holds_a_person(world, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(import_people, "start_django", lambda _folder: None)
    monkeypatch.setattr(import_people, "gc", mock.Mock())
    monkeypatch.setattr(writing, "WORTH_A_PROCESS", 0)
    path = tmp_path / "roster.csv"
    path.write_text("Jina,Phone\nAma Sample,abc\nTotal: 1,\n")

    def run(*more):
        import_people.run(build_parser().parse_args(["import-people", str(path), "--jsonl", *more]))
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    with pytest.raises(OperatorError, match="--column"):
        run()
    [row] = run("--column", "jina=name", "--dry-run")
    assert (row["action"], row["notes"], Person.objects.count()) == ("added", ["Phone “abc” couldn't be used."], 0)
    [[added], [again]] = (run("--column", "1=name") for _ in range(2))
    assert (added["action"], again["action"], again["id"]) == ("added", "unchanged", str(Person.objects.get().id))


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
