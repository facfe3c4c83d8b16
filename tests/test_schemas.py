import json
import runpy

import jsonschema
import pytest
import yaml
from support import LAB_ORDERS, ONE_SPREADSHEET, ROOT
from support.sessions import Folder, result


def published(name):
    return json.loads((ROOT / "docs/schemas" / name).read_text(encoding="utf-8"))


def keys(schema):
    return {name: list(part.get("properties", ())) for name, part in {"": schema, **schema["$defs"]}.items()}


def test_the_published_schemas_have_todays_keys():
    """If not, run tools/write_schemas.py."""
    for name, schema in runpy.run_path(str(ROOT / "tools/write_schemas.py"))["schemas"]().items():
        assert keys(published(name)) == keys(schema)


@pytest.mark.parametrize("session", [LAB_ORDERS, ONE_SPREADSHEET])
def test_the_examples_fit_both_schemas(session):
    jsonschema.validate(yaml.safe_load((session / "session.yml").read_bytes()), published("session.schema.json"))
    jsonschema.validate(result(session), published("result.schema.json"))


def test_a_result_that_knows_nothing_fits_and_explains_every_null(tmp_path):
    document = Folder(tmp_path, None).write("summary.json", "").result()
    jsonschema.validate(document, published("result.schema.json"))
    (run,) = document["runs"]
    nulls = {
        f"{name}.{key}"
        for name in ("load", "pool", "disk", "database", "drain")
        for key, value in run[name].items()
        if value is None
    }
    assert nulls - {entry["field"] for entry in run["missing"]} == {"pool.hold_source"}


def test_an_editor_is_told_of_a_misspelt_key():
    with pytest.raises(jsonschema.ValidationError, match="'rat' was unexpected"):
        jsonschema.validate({"load": {"rat": 1}}, published("session.schema.json"))
