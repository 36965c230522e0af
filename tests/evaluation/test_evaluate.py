import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from okulo.clinical.stages import parse_stage
from okulo.common.errors import OperatorError
from okulo.reporting import metrics
from okulo.reporting.predictions_file import read_predictions
from tests.deployment import json_lines, okulo

KAGGLE_NAMES = ("No_DR", "Mild", "Moderate", "Severe", "Proliferate_DR")
TOMAR_2025 = [[353, 4, 4, 0, 0], [4, 31, 37, 2, 0], [10, 10, 173, 6, 0], [0, 3, 33, 2, 0], [3, 8, 46, 2, 0]]
CLEAN = "truth,predicted,score,patient\n0,0,0.1,é\n2,3,0.75,é\n4,0,0.5,b\n1,1,0.6,c\n"


@pytest.fixture
def run(tmp_path):
    def run(matrix, *options, names="01234"):
        rows = [f"{names[truth]},{names[said]}\n" * count for (truth, said), count in np.ndenumerate(matrix)]
        (tmp_path / "p.csv").write_text("truth,predicted\n" + "".join(rows))
        [figures] = json_lines(okulo("evaluate", tmp_path / "p.csv", "--jsonl", *options))
        return figures

    return run


@pytest.fixture
def score(tmp_path):
    def score(text, encoding="utf-8"):
        (tmp_path / "p.csv").write_bytes(text.encode(encoding))
        return metrics.evaluate(read_predictions(tmp_path / "p.csv"))

    return score


def test_the_audits_known_answers(run):
    figures = run([[879, 121], [61, 939]], "--prevalence", "0.265")
    expected = {"sensitivity": 0.939, "specificity": 0.879, "ppv": 0.737, "npv": 0.976}
    assert {name: round(figures["any_dr"][name], 3) for name in expected} == expected
    assert figures["intervals"]["any_dr"]["sensitivity"] == pytest.approx([0.924, 0.954], abs=0.003)
    assert figures["referable"]["sensitivity"] is None
    assert round(run([[356, 4], [6, 354]])["any_dr"]["f1"], 3) == 0.986


def test_named_stages_are_ordered_by_severity(run, tmp_path):
    figures = run(TOMAR_2025, "--html", tmp_path / "report.html", names=KAGGLE_NAMES)
    assert (figures["n"], round(figures["accuracy"], 3), round(figures["qwk"], 3)) == (731, 0.765, 0.758)
    assert figures["stage_sensitivity"]["severe"] == 2 / 38
    assert "data:image/png" in (tmp_path / "report.html").read_text()


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(0, 9)), max_size=40))
def test_kappa_and_auc_match_scikit_learn(rows):
    truth, predicted, scores = np.array([(0, 0, 1), (4, 2, 3), *rows]).T
    expected = cohen_kappa_score(truth, predicted, labels=range(5), weights="quadratic")
    assert metrics.quadratic_kappa(metrics.confusion(truth, predicted)) == pytest.approx(expected)
    assert metrics.auc(truth >= 2, scores) == pytest.approx(roc_auc_score(truth >= 2, scores))


def test_more_images_of_the_same_patients_do_not_narrow_an_interval(score):
    rows = "".join(f"0,{int(patient % 3 == 0)},{patient}\n" for patient in range(60))
    once, ten_times = (score("truth,predicted,patient\n" + rows * n)["intervals"]["accuracy"] for n in (1, 10))
    assert once == pytest.approx(ten_times)


def test_a_perfect_score_on_few_cases_is_not_given_a_certain_interval(score):
    assert score(CLEAN)["intervals"]["stage_sensitivity"]["mild"] is None


def test_ungradable_images_are_counted_not_dropped(score):
    figures = score(CLEAN + "4,Ungradable,,d\n")
    assert (figures["n"], figures["ungradable_rate"], figures["qwk"]) == (5, 0.2, score(CLEAN)["qwk"])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
        ("Camp results, March\n\n" + CLEAN.upper() + ",,,\n\n", "utf-8"),
        (CLEAN.replace(",", "\t").replace("0.75", "75%").replace("4\t", "4 - PDR\t"), "utf-8"),
        (CLEAN.replace("2,3", "Moderate NPDR, 3.0"), "utf-8"),
    ],
)
def test_a_csv_as_spreadsheets_save_it_reads_the_same(score, text, encoding):
    assert score(text, encoding) == score(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("truth,predicted\n0,0\n5,0\n", "line 3: truth '5' is not a stage"),
        ("truth,predicted\n0,\n", "line 2: predicted '' is not a stage"),
        ("truth,predicted,score\n0,0,0,5\n", "more cells than columns"),
        ("truth,predicted,score\n0,0,nan\n", "not a number"),
        ("truth,predicted,score\n0,0,1\n0,0,\n", "line 3: the score is empty"),
        ('truth,predicted,patient\n0,0,"a\n1,1,b\n', "quotation mark"),
        ("truth,predicted,Truth\n0,0,1\n", "more than one column"),
        ("truth,predicted\n", "no rows"),
        ("a,b\n1,2\n", "no header row"),
    ],
)
def test_an_ambiguous_file_names_the_cause(score, text, message):
    with pytest.raises(OperatorError, match=message):
        score(text)


@pytest.mark.parametrize("text", ["-1", "2.5", "1 - severe", "NPDR", "non-proliferative", "mild/moderate", "DR"])
def test_an_unclear_stage_is_not_guessed(text):
    with pytest.raises(ValueError, match="not a stage"):
        parse_stage(text)
