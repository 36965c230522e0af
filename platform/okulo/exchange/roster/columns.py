"""What a roster's columns can hold, and the headings by which each is recognised."""

import re
from collections.abc import Sequence

from django.utils.translation import gettext_lazy as _

from okulo.people.details import LABELS
from okulo.people.names import plain_words

COLUMNS = {
    "name": LABELS["name"],
    "first_name": _("First or middle name"),
    "last_name": _("Surname"),
    **{name: LABELS[name] for name in ("reference", "sex", "date_of_birth")},
    "age": _("Age"),
    **{name: LABELS[name] for name in ("phone", "email", "village", "home_clinic", "language", "messages")},
    **{name: LABELS[name] for name in ("diabetes", "diabetes_since")},
    "diabetes_years": _("Years with diabetes"),
    "last_screened_on": LABELS["last_screened_on"],
    "status": _("Status"),
}
NAME_PARTS = ("first_name", "name", "last_name")
# A roster may have several columns of each of these.
REPEATABLE = ("first_name", "phone", "village")
ENGLISH = {
    "name": "full name, names, patient, participant, client, pt name",
    "first_name": "given name, given names, first names, forename, forenames, middle name, other names",
    "last_name": "surname, family name",
    "reference": "mrn, record number, record no, record, hospital number, hospital no, patient id, patient no, "
    "patient number, folder no, folder number, file no, file number, opd no, card no, nhs number, ref, "
    "reference number, medical record number, clinic no, registration number, reg no, id number",
    "sex": "gender, m f",
    "date_of_birth": "dob, birth date, birthday, born, birth, year of birth, birth year, yob",
    "age": "age years, age in years, age yrs",
    "phone": "phones, phone number, phone no, telephone, telephone number, tel, tel no, mobile, mobile number, "
    "mobile no, mobile phone, cell, cell phone, contact, contact number, contact no, other phone, other phones, "
    "alternative phone, home phone, whatsapp",
    "email": "email address",
    "village": "town, community, address, residence, locality, city, village or address",
    "home_clinic": "clinic, health centre, health center, health facility, facility, site, practice",
    "language": "preferred language",
    "messages": "sms, sms consent, consent to messages, consent to sms, agrees to messages",
    "diabetes": "diabetes type, type of diabetes, dm type",
    "diabetes_since": "year of diagnosis, diagnosed, year diagnosed, date of diagnosis, diagnosis date",
    "diabetes_years": "years with diabetes, diabetes duration, duration of diabetes",
    "last_screened_on": "last screening, last screened, last screening date, date of last screening, last eye exam",
    "status": "",
}
# Wherever these languages are used, the day is written before the month.
FRENCH_AND_ARABIC = {
    "name": "nom, nom complet, nom et prénom, noms et prénoms, nom et prénoms, الاسم, الاسم الكامل, اسم المريض",
    "first_name": "prénom, prénoms, الاسم الأول, اسم الأب",
    "last_name": "nom de famille, اسم العائلة, اللقب",
    "reference": "numéro de dossier, n° dossier, n° de dossier, no dossier, dossier, matricule, رقم الملف",
    "sex": "sexe, الجنس, النوع",
    "date_of_birth": "date de naissance, né le, née le, naissance, année de naissance, تاريخ الميلاد, سنة الميلاد",
    "age": "العمر, السن",
    "phone": "portable, numéro de téléphone, الهاتف, رقم الهاتف, الجوال, المحمول",
    "email": "courriel, البريد الإلكتروني",
    "village": "adresse, quartier, ville, localité, القرية, العنوان",
    "home_clinic": "centre de santé, clinique, العيادة, المركز الصحي",
    "language": "langue, اللغة",
    "diabetes": "diabète, type de diabète, نوع السكري",
    "diabetes_since": "année du diagnostic, سنة التشخيص",
    "last_screened_on": "dernier dépistage, آخر فحص, تاريخ آخر فحص",
    "status": "statut, الحالة",
}
# Such a column holds record numbers in one file, and merely counts the rows in another.
VAGUE_NUMBERS = ("id", "no", "n", "number", "numero", "رقم", "الرقم")
ABOUT_THE_PATIENT = re.compile(r"\b(?:(?:of the|of|du|de la) )?patient[es]?\b")


def key_of(text: str) -> str:
    return "".join(plain_words(text))


def _by_key(spellings: dict[str, str]) -> dict[str, str]:
    return {key_of(each): column for column, listed in spellings.items() for each in listed.split(",") if each}


DAY_FIRST_HEADINGS = _by_key(FRENCH_AND_ARABIC)
HEADINGS = {key_of(column): column for column in COLUMNS} | _by_key(ENGLISH) | DAY_FIRST_HEADINGS


def _keys_of(heading: str) -> list[str]:
    """Gives a heading as it is, and without remarks in brackets, "of the patient" or the 2 of "Phone 2"."""
    plain = " ".join(plain_words(re.sub(r"\(.*?\)|\[.*?\]", "", heading[:200])))
    return [key_of(plain), key_of(ABOUT_THE_PATIENT.sub("", plain)).rstrip("0123456789")]


def column_of(heading: str) -> str:
    """Gives the column that a heading certainly stands for, or nothing."""
    return next((HEADINGS[key] for key in _keys_of(heading) if key in HEADINGS), "")


def is_vague_number(heading: str) -> bool:
    return _keys_of(heading)[0] in VAGUE_NUMBERS


def is_french_or_arabic(heading: str) -> bool:
    return not DAY_FIRST_HEADINGS.keys().isdisjoint(_keys_of(heading))


def guess_columns(headings: Sequence[str]) -> list[str]:
    """Gives what each column holds, by its heading. Where two claim the same, the first has it."""
    columns: list[str] = []
    for column in map(column_of, headings):
        columns.append(column if column in REPEATABLE or column not in columns else "")
    return columns
