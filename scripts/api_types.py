"""Writes the phone app's TypeScript types from the OpenAPI document. Run it after changing a call that phones make."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from okulo.config.data_folder import start_django

type Schema = dict[str, Any]

ROOT = Path(__file__).parents[1]
TARGET = ROOT / "mobile_client/okulo_capture/src/schema.ts"
PREFIX = "/api/v1/"
# The addresses that the phone calls for JSON, by how they begin.
ADDRESSES = ("device", "participants/", "visit-states/", "worklist/")
# What the phone seals, and is answered with. No call names these, since a sealed body is only bytes.
SEALED = ("VisitStart", "CaptureHeader", "VisitFinish", "VisitEdit", "VisitCancellation", "CaptureChange", "Receipt")
PLAIN_TYPES = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean"}


def type_of(schema: Schema) -> str:
    """Gives the TypeScript for a schema, or for a part of one."""
    return _bare_type_of(schema) + (" | null" if schema.get("nullable") else "")


def _bare_type_of(schema: Schema) -> str:
    match schema:
        case {"$ref": str(reference)}:
            return reference.rpartition("/")[2]
        case {"enum": values}:
            return " | ".join(map(json.dumps, values))
        case {"allOf": parts}:
            return " & ".join(map(type_of, parts))
        case {"oneOf": parts}:
            return " | ".join(map(type_of, parts))
        case {"items": item}:
            return f"({type_of(item)})[]"
        case {"properties": properties}:
            members = (_member(name, each, name in schema.get("required", ())) for name, each in properties.items())
            return "{\n" + "".join(members) + "}"
        case {"additionalProperties": dict(value)}:
            return f"Record<string, {type_of(value)}>"
    return PLAIN_TYPES.get(schema.get("type", ""), "unknown")


def _member(name: str, schema: Schema, required: bool) -> str:  # noqa: FBT001
    comment = f"/** {' '.join(schema['description'].split())} */\n" if "description" in schema else ""
    return f"{comment}{json.dumps(name)}{'' if required else '?'}: {type_of(schema)};\n"


def _json_of(message: Schema) -> str:
    content = message.get("content", {}).get("application/json")
    return type_of(content["schema"]) if content else "undefined"


def _call(name: str, operation: Schema) -> str:
    answer = next(each for status, each in operation["responses"].items() if status.startswith("2"))
    return f'"{name}": {{ body: {_json_of(operation.get("requestBody", {}))}; answer: {_json_of(answer)} }};\n'


def _components_in(part: object, components: dict[str, Schema]) -> set[str]:
    named = set(re.findall(r"#/components/schemas/(\w+)", json.dumps(part)))
    return named.union(*(_components_in(components[name], components) for name in named))


def typescript() -> str:
    """Gives the types of the phone's calls and sealed documents, formatted as the rest of its source is."""
    from drf_spectacular.generators import SchemaGenerator  # noqa: PLC0415 - needs Django's settings

    document = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    components = document["components"]["schemas"]
    operations = {
        f"{method.upper()} {path.removeprefix(PREFIX)}": operation
        for path, methods in document["paths"].items()
        if path.removeprefix(PREFIX).startswith(ADDRESSES)
        for method, operation in methods.items()
    }
    needed = _components_in([operations, *(f"#/components/schemas/{name}" for name in SEALED)], components)
    parts = ["/** Made from the OpenAPI document by `python scripts/api_types.py`. Don't edit it. */"]
    parts.append("export interface Calls {\n" + "".join(_call(*each) for each in operations.items()) + "}")
    parts.extend(f"export type {name} = {type_of(components[name])};" for name in sorted(needed))
    formatter = [ROOT / "node_modules/.bin/biome", "format", f"--stdin-file-path={TARGET}"]
    return subprocess.check_output(formatter, input="\n\n".join(parts), encoding="utf-8", cwd=ROOT)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["OKULO_DATA"] = folder
        start_django(create=True)
        TARGET.write_text(typescript(), encoding="utf-8")


if __name__ == "__main__":
    main()
