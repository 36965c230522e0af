import os

import pytest

from okulo.station.key import Key
from okulo.station.watched_folder import Ledger, WatchedFolder
from tests import images
from tests.station.cameras import RETINA, dicom, jpeg

KEY = Key.new()


class Watcher:
    """Watches with a clock that the test moves."""

    def __init__(self, folder):
        self.root, self.now = folder / "camera", 0
        self.folder = WatchedFolder(self.root, Ledger(folder / "taken", KEY), leave_out=self.root / "outbox")

    def taken_in(self, seconds=2):
        taken = {}
        for _ in range(int(seconds * 2)):
            self.now += 0.5
            for file in self.folder.whole_files(self.now):
                self.folder.mark_taken(file)
                taken[file.path.name] = file.content
        return taken

    def write(self, name, content):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content)


@pytest.fixture
def watcher(tmp_path):
    return Watcher(tmp_path)


@pytest.mark.parametrize("padded", [False, True], ids=["growing", "given its size first"])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF", "DICOM"])
def test_a_file_is_taken_only_once_it_is_whole(watcher, kind, padded):
    content = dicom() if kind == "DICOM" else images.encode(RETINA, kind)
    half = content[: len(content) // 2]
    watcher.write("a", half.ljust(len(content), b"\0") if padded else half)
    assert (watcher.taken_in(20), watcher.folder.problems()) == ({}, {})
    watcher.write("a", content)
    os.utime(watcher.root / "a", (1, 1))
    assert watcher.taken_in(1) == {"a": content}


def test_a_file_that_stays_broken_is_reported_and_stops_nothing(watcher):
    watcher.write("cut.jpg", jpeg()[:5000])
    watcher.write("deep/down/good.jpg", jpeg())
    for clutter in ("Thumbs.db", "notes.xml", ".hidden.jpg", "copying.jpg.tmp", "outbox/own.jpg"):
        watcher.write(clutter, jpeg())
    (watcher.root / "deep" / "loop").symlink_to(watcher.root)
    assert list(watcher.taken_in(60)) == ["good.jpg"]
    assert {path.name: why for path, why in watcher.folder.problems().items()} == {
        "cut.jpg": "The image is damaged or cut short. Copy or take it again."
    }
    (watcher.root / "cut.jpg").unlink()
    assert (watcher.taken_in(), watcher.folder.problems()) == ({}, {})


def test_nothing_is_altered_or_taken_twice_and_a_reused_name_is_a_new_file(watcher, tmp_path):
    watcher.write("latest.jpg", first := jpeg())
    before = (watcher.root / "latest.jpg").stat().st_mtime_ns
    assert watcher.taken_in() == {"latest.jpg": first}
    assert [(each.name, each.stat().st_mtime_ns) for each in watcher.root.iterdir()] == [("latest.jpg", before)]
    restarted = Watcher(tmp_path)
    assert restarted.taken_in() == {}
    restarted.write("latest.jpg", second := jpeg(RETINA.rotate(5)))
    assert restarted.taken_in() == {"latest.jpg": second}


def test_a_folder_may_go_away_and_come_back(watcher, tmp_path):
    assert (watcher.taken_in(), watcher.folder.is_missing) == ({}, True)
    watcher.write("a.jpg", jpeg())
    watcher.taken_in(0.5)
    watcher.root.rename(tmp_path / "unplugged")
    assert (watcher.taken_in(), watcher.folder.is_missing) == ({}, True)
    (tmp_path / "unplugged").rename(watcher.root)
    assert (list(watcher.taken_in()), watcher.folder.is_missing) == (["a.jpg"], False)
