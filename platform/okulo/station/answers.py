"""The parts of the server's answers that a station uses. It keeps nothing else of them."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any
from uuid import UUID

from okulo.clinical.steps import Kind
from okulo_vision.manifest import Manifest


@dataclass(frozen=True)
class Facility:
    name: str
    address: str
    phone: str


@dataclass(frozen=True)
class Site:
    id: UUID
    name: str
    facility: Facility | None


@dataclass(frozen=True)
class CampaignCamera:
    id: UUID
    name: str
    threshold: float
    file_pattern: str


@dataclass(frozen=True)
class Models:
    gate: Manifest
    grader: Manifest


@dataclass(frozen=True)
class Rules:
    version: int
    rules: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Device:
    """The answer of `GET device/`."""

    username: str
    campaign: UUID
    campaign_name: str
    contact: str
    language: str
    facility: Facility | None
    sites: list[Site]
    cameras: list[CampaignCamera]
    models: Models
    protocol: Rules


@dataclass(frozen=True)
class Day:
    id: UUID
    date: date
    site: UUID


@dataclass(frozen=True)
class Details:
    name: str
    reference: str
    sex: str | None
    language: str | None
    date_of_birth: date | None


@dataclass(frozen=True)
class Step:
    """Someone's present next step."""

    kind: Kind
    reason: str
    due_on: date | None
    facility: Facility | None


@dataclass(frozen=True)
class History:
    is_retake: bool = False
    treated_before: bool = False
    explained_sight: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Listed:
    id: UUID
    aliases: list[UUID]
    details: Details | None
    day: UUID | None
    step: Step
    history: History


@dataclass(frozen=True)
class Worklist:
    """The answer of `GET worklist/`."""

    expires_at: datetime
    days: list[Day]
    people: list[Listed]


@dataclass(frozen=True)
class SlipLanguage:
    code: str
    name: str
    from_right: bool
    title: str
    provisional: str
    overdue: str
    ask_where: str
    footnote: str
    date: str
    months: list[str]
    found: dict[str, str]
    what_to_do: dict[str, str]
    advice: list[str]
    labels: dict[str, str]


@dataclass(frozen=True)
class Wording:
    """The answer of `GET device/wording/`."""

    languages: list[SlipLanguage]
