import re

import pytest

from scripts.messages import catalogues, sentences


@pytest.mark.parametrize("catalogue", catalogues().values(), ids=lambda each: str(each.locale))
def test_every_sentence_is_translated_with_its_placeholders(catalogue):
    translated = {message.id: message.string for message in catalogue if message.id and message.string}
    assert set(translated) == set(sentences()), "run scripts/messages.py, then translate what it adds"
    for sentence, translation in translated.items():
        assert set(re.findall(r"%\(\w+\)s", sentence)) == set(re.findall(r"%\(\w+\)s", translation)), sentence


def test_the_dashboard_and_the_api_answer_in_the_chosen_language(world):
    client = world.admin
    client.post("/language/", {"language": "ar"})
    for path in (world.url(), world.url("model/"), "/status/"):
        page = client.get(path).text
        assert 'dir="rtl"' in page
        assert not re.search(r"\b(the|and|of)\b", re.sub(r"<[^>]+>", "", page))
    refusal = world.api.get(f"/api/v1/visits/{world.campaign.id}/", headers={"Accept-Language": "fr"}).json()
    assert (refusal["code"], "campagne" in refusal["message"]) == ("not_found", True)
