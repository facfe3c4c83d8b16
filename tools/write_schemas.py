"""Write the JSON Schemas in docs/schemas from the models of the manifest and the result."""

import json
from pathlib import Path
from typing import Any

from analysis.sections.result_keys import Result
from analysis.session.manifest.keys import Manifest

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "docs" / "schemas"


def manifest_schema() -> dict[str, Any]:
    schema = Manifest.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for key in section.get("properties", {}).values():
            if isinstance(key.get("default"), dict):
                del key["default"]  # a section's defaults stand with its own keys
    return schema


def result_schema() -> dict[str, Any]:
    """It requires only the keys that format 1 began with, so that stored results still fit."""
    schema = Result.model_json_schema()
    first = json.loads((ROOT / "tests" / "fixtures" / "format-1" / "result.json").read_bytes())
    for section, stored in ((schema, first), (schema["$defs"]["Run"], first["runs"][0])):
        section["required"] = [key for key in section["required"] if key in stored]
    return schema


def schemas() -> dict[str, dict[str, Any]]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        "session.schema.json": dialect | manifest_schema(),
        "result.schema.json": dialect | result_schema(),
    }


if __name__ == "__main__":
    for name, schema in schemas().items():
        (FOLDER / name).write_text(json.dumps(schema, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
