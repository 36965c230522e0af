"""Going back to an earlier model or threshold."""

import re

from okulo.reporting.model_record import model_record
from tests.server.test_oversight import bundle_files, change


def in_use(world):
    return world.campaign.grading_model, world.campaign.refer_threshold


def test_each_roll_back_goes_one_model_further_back_whatever_thresholds_were_saved(world):
    world.admin.post(world.url("model/install/"), bundle_files(name="local"))
    local = world.campaign.grading_models.get().bundle
    for name, threshold in [("mobilenet", 0.2), ("densenet", ""), ("densenet", 0.3), (local, ""), (local, 0.1)]:
        change(world, "activate", grading_model=name, threshold=threshold)
    assert "Roll back to densenet" in world.admin.get(world.url("model/")).text
    change(world, "roll-back")
    assert in_use(world) == ("densenet", 0.3)
    change(world, "activate", grading_model="densenet", threshold=0.4)
    change(world, "roll-back")
    assert in_use(world) == ("mobilenet", 0.2)
    assert "Roll back to" not in world.admin.get(world.url("model/")).text
    assert (change(world, "roll-back").status_code, in_use(world)) == (409, ("mobilenet", 0.2))


def test_the_history_brings_back_an_earlier_threshold(world):
    for threshold in (0.2, 0.3):
        change(world, "activate", grading_model="mobilenet", threshold=threshold)
    history = world.admin.get(world.url("model/")).text.partition("<h2>History")[2]
    forms = [dict(re.findall(r'name="(\w+)"\s+value="(.*?)"', form)) for form in history.split("<form")[1:]]
    assert [form["threshold"] for form in forms] == ["0.2", ""]
    change(world, **forms[0])
    assert in_use(world) == ("mobilenet", 0.2)
    assert change(world, **forms[1]).status_code == 409


def test_the_record_outlasts_a_change_of_threshold_and_returns_with_its_model(world):
    counts = []
    for name, threshold in [("mobilenet", 0.2), ("mobilenet", 0.3), ("densenet", "")]:
        world.grade(world.visit(["left"], ["right"]), left=0)
        change(world, "activate", grading_model=name, threshold=threshold)
        counts.append(model_record(world.campaign)["all"]["n"])
    change(world, "roll-back")
    assert [*counts, model_record(world.campaign)["all"]["n"]] == [1, 2, 0, 3]
