"""Shows what sending some camera files would come to: whose they are, in which visits, and of which eyes."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from django.db import transaction

from okulo.accounts.models import User
from okulo.audit import log
from okulo.audit.models import Action
from okulo.campaigns.access import Ability, require
from okulo.campaigns.models import Camera, Campaign
from okulo.common.file_identity import FileFacts, FileIdentity, identify
from okulo.common.file_patterns import Pattern, pattern_like
from okulo.filing.models import Doubt
from okulo.filing.owners import Owner, names_agree, owners_of
from okulo.people.identity import Identity
from okulo.people.likeness import has_a_name
from okulo.people.name_lists import open_for_screen
from okulo.people.record_numbers import strictly

# More pictures of one eye than this on one day suggest that several people have been taken for one.
MOST_OF_AN_EYE = 8
SAMPLED_FOR_A_PATTERN = 100


@dataclass
class PlannedVisit:
    """The files that would make one visit."""

    owner: Owner
    # What its first file says of the person, and of itself.
    claimed: Identity
    first: FileIdentity
    first_path: str
    # The places of its files among those given.
    positions: list[int] = field(default_factory=list)
    eyes: Counter[str] = field(default_factory=Counter)
    registered_name: str = ""

    @property
    def is_crowded(self) -> bool:
        return max(self.eyes.values()) > MOST_OF_AN_EYE

    @property
    def rank(self) -> tuple[bool, ...]:
        """Puts first what most needs a look."""
        has_both_eyes = {"right", "left"} <= self.eyes.keys()
        return not self.is_crowded, not self.owner.doubt, "unknown" not in self.eyes, has_both_eyes


@dataclass(frozen=True)
class Preview:
    """Holds what each file was read as, and the visits that they make."""

    identities: Sequence[FileIdentity]
    visits: Sequence[PlannedVisit]

    def rounds(self) -> list[list[int]]:
        """Gives the visits' places in two lots, to be sent one after the other.

        A file for the tray goes last, or it would register its own name under a new number that another file shares.
        """
        return [
            [at for at, visit in enumerate(self.visits) if not visit.owner.doubt],
            [at for at, visit in enumerate(self.visits) if visit.owner.doubt],
        ]

    def totals(self) -> dict[str, int]:
        placed = [visit for visit in self.visits if not visit.owner.doubt]
        return {
            "files": len(self.identities),
            "known": len({visit.owner.person for visit in placed if visit.owner.person}),
            "new": len({strictly(visit.claimed["reference"]) for visit in placed if not visit.owner.person}),
            "visits": len(placed),
            "tray": sum(len(visit.positions) for visit in self.visits if visit.owner.doubt),
            "unsided": sum(visit.eyes["unknown"] for visit in self.visits),
        }


def preview_files(user: User, campaign: Campaign, files: Sequence[FileFacts], pattern: Pattern | None) -> Preview:
    """Works out where files would go, without storing any. It records whose names it gives."""
    require(user, Ability.administer, campaign.id)
    identities = identify(files, pattern)
    claims = [
        file.header.identity(each.reference, each.patient_name) for file, each in zip(files, identities, strict=True)
    ]
    owners = _owners_in_turn(campaign, claims)
    visits: dict[Hashable, PlannedVisit] = {}
    for at, (identity, claimed, owner) in enumerate(zip(identities, claims, owners, strict=True)):
        key = (_whose(claimed, owner), identity.occasion) if identity.reference else at
        if key not in visits:
            visits[key] = PlannedVisit(owner, claimed, identity, str(files[at].path))
        visits[key].positions.append(at)
        visits[key].eyes[identity.eye or "unknown"] += 1
    _name_people(user, list(visits.values()))
    return Preview(identities, sorted(visits.values(), key=lambda visit: visit.rank))


def _owners_in_turn(campaign: Campaign, claims: Sequence[Identity]) -> list[Owner]:
    """Finds each file's owner, allowing that the first to name someone new registers them under that name."""
    distinct = {tuple(claimed.items()): claimed for claimed in claims}
    owners = dict(zip(distinct, owners_of(campaign.id, list(distinct.values())), strict=True))
    first_named: dict[str, Identity] = {}
    for key, claimed in distinct.items():
        if owners[key] == Owner() and has_a_name(claimed):
            first = first_named.setdefault(strictly(claimed["reference"]), claimed)
            owners[key] = Owner(doubt=None if names_agree(first, claimed) else Doubt.OTHER_NAME)
    return [owners[tuple(claimed.items())] for claimed in claims]


def _whose(claimed: Identity, owner: Owner) -> Hashable:
    if owner.doubt:
        return tuple(claimed.items())
    return owner.person or strictly(claimed["reference"])


def _name_people(user: User, visits: Sequence[PlannedVisit]) -> None:
    named = [(visit, visit.owner.person or next(iter(visit.owner.holders), None)) for visit in visits]
    identities = open_for_screen(user, list({person for _visit, person in named if person}), "import preview")
    for visit, person in named:
        visit.registered_name = identities[person.id].get("name", "") if person else ""


def guessed_pattern(files: Sequence[FileFacts], identities: Sequence[FileIdentity]) -> str:
    """Gives the commonest way in which some files' names were read unaided."""
    step = 1 + len(files) // SAMPLED_FOR_A_PATTERN
    sample = zip(files[::step], identities[::step], strict=True)
    patterns = Counter(pattern_like(file.path, each.reference) for file, each in sample)
    return max(patterns, key=patterns.__getitem__, default="")


@transaction.atomic
def save_pattern(user: User, camera: Camera, pattern: Pattern | None) -> None:
    """Has every import from a camera, and its station, read names by a pattern. With none, they guess again."""
    require(user, Ability.administer, camera.campaign_id)
    camera.file_pattern = pattern.text if pattern else ""
    camera.save(update_fields=["file_pattern"])
    log.record(Action.SETTINGS_CHANGED, user, camera.campaign_id, camera.id, "file pattern")
