"""Brings the translation catalogues up to date with the source. New sentences are added with no translation."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog, extract, pofile
from django.utils.translation.template import templatize

ROOT = Path(__file__).parents[1]
LOCALE = ROOT / "platform/okulo/locale"
FOLDERS = ("platform", "inference_worker", "frontend", "mobile_client")
MARKERS = dict.fromkeys(("_", "gettext", "gettext_lazy", "translatable"))


def _in_python(source: str) -> Iterator[str]:
    for _line, text, _comments, _context in extract.extract("python", io.BytesIO(source.encode()), MARKERS):
        yield str(text)


def sentences() -> list[str]:
    found: list[str] = []
    for path in sorted(path for folder in FOLDERS for path in (ROOT / folder).rglob("*")):
        if path.suffix == ".py":
            found += _in_python(path.read_text())
        elif path.suffix == ".html":
            calls = re.findall(r"""(?:_|gettext)\(u?(?:"[^"]+"|'[^']+')\)""", templatize(path.read_text()))
            found += _in_python("\n".join(calls))
        elif path.suffix in {".ts", ".tsx"}:
            found += map(json.loads, re.findall(r'\bt\(\s*("[^"]+")', path.read_text()))
    return list(dict.fromkeys(found))


def catalogues() -> dict[Path, Catalog]:
    return {path: pofile.read_po(io.BytesIO(path.read_bytes())) for path in sorted(LOCALE.rglob("*.po"))}


def main() -> None:
    for path, old in catalogues().items():
        new = Catalog(old.locale, fuzzy=False)
        for sentence in sentences():
            new.add(sentence, old[sentence].string if sentence in old else "").flags.clear()
        body = io.BytesIO()
        pofile.write_po(body, new, width=0, omit_header=True)
        header = path.read_bytes().partition(b"\n\n")[0]
        path.write_bytes(header + b"\n\n" + body.getvalue().rstrip() + b"\n")
        print(f"{old.locale}: {sum(not message.string for message in new if message.id)} untranslated")


if __name__ == "__main__":
    main()
