"""A campaign's changes to the wording of its letters and texts, and the languages that it adds."""

import re
from collections.abc import Mapping

from django.db import transaction
from django.utils.translation import gettext as _

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.languages import languages_of
from okulo.campaigns.models import Campaign, Wording
from okulo.care.phrasebook import BLANK, CATALOGUE_BLANK
from okulo.common.errors import Refusal, RefusedError
from okulo.letters import fonts
from okulo.letters.sentences import GROUPS

LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(-[a-z]{2,4})?")
LONGEST_SENTENCE = 600
SENTENCES = [sentence for group in GROUPS.values() for sentence in group]


@transaction.atomic
def add_language(administrator: User, campaign: Campaign, code: str, name: str, based_on: str) -> Wording:
    require(administrator, Ability.administer, campaign.id)
    Campaign.objects.select_for_update(no_key=True).get(id=campaign.id)
    code = code.lower().replace("_", "-")
    if not LANGUAGE_CODE.fullmatch(code):
        raise RefusedError(Refusal.invalid, _("Give the language's short code, such as sw, hi or zh-hant."))
    if code in languages_of(campaign.id):
        raise RefusedError(Refusal.invalid, _("The campaign has that language already."))
    log.record(Action.SETTINGS_CHANGED, administrator, campaign.id, campaign.id, f"language {code} added")
    return campaign.wordings.create(language=code, name=name, based_on=based_on)


@transaction.atomic
def remove_language(administrator: User, wording: Wording) -> None:
    """Drops a campaign's own sentences in a language. Anyone who had an added one is written to in the usual one."""
    require(administrator, Ability.administer, wording.campaign_id)
    campaign = Campaign.objects.select_for_update(no_key=True).get(id=wording.campaign_id)
    if wording.language == campaign.language != wording.based_on:
        raise RefusedError(Refusal.invalid, _("This is the campaign's usual language. Choose another one first."))
    campaign.wordings.filter(language=wording.language).delete()
    log.record(Action.SETTINGS_CHANGED, administrator, campaign.id, campaign.id, f"wording {wording.language} removed")


def fault_in(sentence: str, words: str) -> str:
    """Says what is wrong with a campaign's words for a sentence, if anything is."""
    if missing := set(CATALOGUE_BLANK.findall(sentence)) - set(BLANK.findall(words)):
        return _("Keep these, which are filled in for each person: %(blanks)s") % {
            "blanks": " ".join(f"{{{name}}}" for name in sorted(missing))
        }
    if unprintable := fonts.unprintable(words):
        return _("These characters can't be printed: %(characters)s") % {"characters": " ".join(sorted(unprintable))}
    return ""


@transaction.atomic
def save_wording(administrator: User, wording: Wording, own_words: Mapping[str, str]) -> None:
    """Replaces a campaign's sentences in one language. An empty one goes back to Okulo's own."""
    require(administrator, Ability.administer, wording.campaign_id)
    sentences = {sentence: own_words[sentence] for sentence in SENTENCES if own_words.get(sentence)}
    for sentence, words in sentences.items():
        if fault := fault_in(sentence, words):
            raise RefusedError(Refusal.invalid, fault)
    changed = [each for each in SENTENCES if sentences.get(each) != wording.sentences.get(each)]
    wording.sentences = sentences
    wording.save()
    for sentence in changed:
        detail = f"{wording.language}: {sentence} = {sentences.get(sentence, '')}"
        log.record(Action.SETTINGS_CHANGED, administrator, wording.campaign_id, wording.campaign_id, detail)
