"""Reading tables of grades as people keep them, and putting them together with a study's files."""

import io

import openpyxl
import pytest

from okulo.common.errors import OperatorError
from okulo.validation.grade_table import GradeTable, read_grades
from okulo.validation.grades import Grade, parse_grade
from okulo.validation.matching import SentFile, match

NONE, MILD, MODERATE, SEVERE, PROLIFERATIVE = map(Grade.of_stage, range(5))
UNGRADABLE = Grade(None)


def rows(text):
    return read_grades(text.encode()).rows


def sent(path, **about):
    return SentFile(path, path, **{"summary": {"triage": "retake"}} | about)


def visits_of(matching):
    return {tuple(each.name for each in visit.pictures): visit.grade for visit in matching.visits}


def left_out(matching):
    return {file.path: why for file, why in matching.files_left} | {row.line: why for row, why in matching.rows_left}


@pytest.mark.parametrize(
    ("text", "grade"),
    [
        ("0", NONE),
        ("2.0", MODERATE),
        ("٣", SEVERE),
        ("Severe NPDR", SEVERE),
        ("No_DR", NONE),
        ("RDNP modérée", MODERATE),
        ("R1", MILD),
        ("R2 M0", SEVERE),
        ("r3a", PROLIFERATIVE),
        ("R1M1", MILD.with_oedema()),
        ("U", UNGRADABLE),
        ("Not gradable", UNGRADABLE),
        ("non-referable", Grade(referable=False)),
    ],
)
def test_a_grade_is_read_as_people_write_it(text, grade):
    assert parse_grade(text) == grade


@pytest.mark.parametrize("text", ["5", "-1", "1.5", "NPDR", "non_proliferative", "mild/moderate", "R4", "?"])
def test_an_unclear_grade_is_not_guessed(text):
    with pytest.raises(ValueError, match="not a stage"):
        parse_grade(text)


@pytest.mark.parametrize(
    "text",
    [
        "Patient ID,Eye,Grade,Maculopathy\n007,OD,0,\n007,Left eye,1,yes\n",
        "Screening 2025\n\nMRN;Name;DR grade (OD);DR grade (OS);DME OD;DME OS\n007;Test Person;none;mild;0;1\n",
        "patient,right,left,dme left\n007.0,0.0,1.0,1.0\n",
        'ID,RE,LE\n="007",R0M0,R1M1\n',
        "Dossier\tŒil droit\tŒil gauche\tOMD OG\n007\taucune\tminime\toui\n",
        "PatientID,Grade,RightGrade,LeftGrade,LeftMaculopathy\n007,1,0,1,M1\n",
    ],
)
def test_each_layout_gives_the_same_grades(text):
    found = [(row.person, row.eye, row.grade) for row in rows(text)]
    assert found == [("007", "right", NONE), ("007", "left", MILD.with_oedema())]


def test_a_workbook_is_read_and_only_its_grades_are_kept():
    workbook = openpyxl.Workbook()
    workbook.active.append(["No.", "Image", "Phone", "Grade", "Final grade", "Camera"])
    workbook.active.append([1, "a.jpg", "0205550147", 1, 2, "Topcon"])
    workbook.save(file := io.BytesIO())
    table = read_grades(file.getvalue())
    assert [(row.file, row.camera, row.grade) for row in table.rows] == [("a.jpg", "Topcon", MODERATE)]
    assert table.ignored_columns == ["No.", "Phone", "Grade"]
    assert "0205550147" not in str(table.as_json())
    assert GradeTable.from_json(table.as_json()) == table


def test_npdr_of_no_stage_counts_only_where_oedema_decides():
    found = rows("file,grade,dme\na,NPDR,0\nb,non_proliferative,1\n")
    assert [row.problem or row.grade.referable for row in found] == ["which_stage", True]


def test_each_bad_row_is_kept_with_its_problem():
    found = rows("Patient,Eye,Grade,Gradable\n1,R,7,\n2,up,0,\n,R,0,\n3,R,,\n1.2E+11,R,0,\n4,R,0,no\n5,R,3,no\n")
    assert [row.problem or row.grade for row in found] == [
        *("grade", "eye", "unnamed", "ungraded", "rounded"),
        *(UNGRADABLE, SEVERE),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.jpg,2\n", "No row names the columns"),
        (b"file,grade\n", "lists nobody"),
        ("file,grade\né,1\n".encode("cp1252"), "not in this encoding"),
        (b"file,grade\n" + b"a,1\n" * 20_001, "limit of 20,000 rows"),
    ],
    ids=["headless", "empty", "encoding", "long"],
)
def test_a_table_that_cannot_be_read_says_why(content, message):
    with pytest.raises(OperatorError, match=message):
        read_grades(content)


def test_rows_find_their_files_however_the_name_was_typed():
    files = [sent(path) for path in ("all/A.JPG", "all/0012.png", "all/p1/od.jpg", "all/p2/od.jpg", "all/extra.jpg")]
    table = "file,grade\na.jpg,0\n12,1\nC:\\x\\p1\\od.jpg,2\nod.jpg,3\ngone.jpg,4\n"
    matching = match(files, rows(table))
    assert visits_of(matching) == {("all/A.JPG",): NONE, ("all/0012.png",): MILD, ("all/p1/od.jpg",): MODERATE}
    assert left_out(matching) == {
        "all/extra.jpg": "no_grade",
        "all/p2/od.jpg": "no_grade",
        5: "ambiguous",
        6: "no_file",
    }


def test_a_row_for_a_missing_file_does_not_take_another_persons():
    files = [sent("all/p1/od.jpg")]
    assert left_out(match(files, rows("file,grade\np1/od.jpg,0\np2/od.jpg,4\n"))) == {3: "no_file"}
    assert left_out(match(files, rows("file,patient,grade\nod.jpg,p1,0\nod.jpg,p2,4\n"))) == {3: "no_file"}


def test_a_persons_eyes_and_fields_make_one_visit():
    files = [
        sent("all/101_OD_1.jpg", reference="101", eye="right"),
        sent("all/101_OS_1.jpg", reference="101", eye="left"),
        sent("all/102_OD.jpg", reference="102", eye="right"),
        sent("all/102_OS.jpg", reference="102", eye="left"),
        sent("all/103_OD.jpg", reference="103", eye="right"),
        sent("all/Test Person/1.jpg"),
    ]
    table = "patient,right,left\n0101,0,3\n102,0,U\n103,0,4\ntest person,1,2\n"
    matching = match(files, rows(table))
    assert visits_of(matching) == {
        ("all/101_OD_1.jpg", "all/101_OS_1.jpg"): SEVERE,
        ("all/102_OD.jpg", "all/102_OS.jpg"): UNGRADABLE,
        # The model never saw the diseased eye.
        ("all/103_OD.jpg",): NONE,
        ("all/Test Person/1.jpg",): MODERATE,
    }
    assert left_out(matching) == {4: "no_photograph"}
    assert [each.grade for each in matching.visits[0].pictures] == [NONE, SEVERE]


def test_grades_that_disagree_and_copies_are_shown_and_not_counted():
    files = [sent(f"all/{name}", content_digest=name[0]) for name in ("a", "b", "b copy", "c", "c copy")]
    matching = match(files, rows("file,grade\na,0\na,2\nb,1\nb copy,1\nc,0\nc copy,3\n"))
    assert visits_of(matching) == {("all/b",): MILD}
    assert {why for path, why in left_out(matching).items() if path in {"all/b copy", 5}} == {"copy"}
    assert {why for path, why in left_out(matching).items() if path not in {"all/b copy", 5}} == {"conflict"}


def test_a_person_who_came_twice_is_matched_by_date_or_not_at_all():
    files = [sent(f"all/{day}.jpg", reference="7", day=day) for day in ("2025-02-03", "2025-11-20")]
    dated = match(files, rows("patient,date,grade\n7,20/11/2025,2\n7,03/02/2025,0\n"))
    assert list(visits_of(dated).items()) == [(("all/2025-02-03.jpg",), NONE), (("all/2025-11-20.jpg",), MODERATE)]
    assert set(left_out(match(files, rows("patient,grade\n7,2\n"))).values()) == {"which_visit"}


def test_folders_named_by_stage_are_grades_and_numbered_people_are_not():
    staged = match([sent(path) for path in ("all/No_DR/1/a", "all/Severe/2/b", "all/misc/3/c")], None)
    assert visits_of(staged) == {("all/No_DR/1/a",): NONE, ("all/Severe/2/b",): SEVERE}
    assert left_out(staged) == {"all/misc/3/c": "no_grade"}
    assert match([sent(f"all/{number}/a") for number in range(5)], None).grade_folders == list("01234")
    for numbers in (range(1, 4), range(8)):
        assert not match([sent(f"all/{number}/a") for number in numbers], None).visits


def test_a_person_waits_until_all_their_files_are_analysed():
    files = [sent("all/a", reference="7"), sent("all/b", reference="7", summary=None)]
    matching = match(files, rows("patient,grade\n7,2\n"))
    assert (matching.visits, matching.unfinished, left_out(matching)) == ([], 1, {})
