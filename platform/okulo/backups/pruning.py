"""Deletes old backups, so that erased people don't live on in them and the disk doesn't fill."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from okulo.backups.repository import Repository, Snapshot

ALL_KEPT_FOR = timedelta(days=2)
KEPT_FOR = timedelta(days=30)


def kept(snapshots: Sequence[Snapshot], tested: Snapshot, now: datetime) -> list[Snapshot]:
    """Chooses the one just tested and any after it, all of the last two days, and the last of each of 30 days."""
    last_of_a_day = set({each.made_at.date(): each for each in snapshots}.values())

    def is_kept(snapshot: Snapshot) -> bool:
        # One that a wrong clock dated in the future must not be kept for years.
        age = abs(now - snapshot.made_at)
        return snapshot.number >= tested.number or age < (KEPT_FOR if snapshot in last_of_a_day else ALL_KEPT_FOR)

    return list(filter(is_kept, snapshots))


def prune(repository: Repository, tested: Snapshot, now: datetime) -> None:
    """Deletes the backups that have had their time, and then the packs that no other needs."""
    snapshots = repository.snapshots()
    staying = kept(snapshots, tested, now)
    needs = [repository.packs_of(snapshot) for snapshot in staying]
    for snapshot in set(snapshots) - set(staying):
        repository.delete(snapshot.name)
    # A list that doesn't open today may open tomorrow, so nothing that it could name is deleted.
    if all(needs):
        for name in repository.sizes().keys() - set().union(*needs):
            if name.startswith("packs/"):
                repository.delete(name)


def delete_backups_of(repository: Repository, sheets: Iterable[str]) -> None:
    """Deletes, at the same place, all that was made under these earlier recovery keys."""
    for sheet in sheets:
        for name in sorted(repository.place.sizes(f"{sheet}/"), reverse=True):
            repository.place.delete(f"{sheet}/{name}")
