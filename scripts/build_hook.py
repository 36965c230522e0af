"""Builds the translations, the letters' fonts and the browser assets into the wheel."""

import shutil
import subprocess
from pathlib import Path

from babel.messages import mofile, pofile
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BrowserAssets(BuildHookInterface):
    """Compiles the catalogues and runs the npm build before Hatch packs the wheel."""

    def initialize(self, _version: str, _build_data: dict[str, object]) -> None:
        for path in Path(self.root, "platform/okulo/locale").rglob("*.po"):
            with path.open("rb") as source, path.with_suffix(".mo").open("wb") as compiled:
                mofile.write_mo(compiled, pofile.read_po(source))
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError("Building Okulo needs Node.js 26 or newer, with npm on PATH.")
        for arguments in (["ci", "--include=dev", "--ignore-scripts"], ["run", "build"]):
            subprocess.run([npm, *arguments], cwd=self.root, check=True)
