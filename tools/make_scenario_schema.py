"""Write config/scenario.schema.json from the declarations in the code: `make docs`."""

from uavsim.paths import config_dir
from uavsim.scenario.format.editor_schema import schema_text
from uavsim.sim.catalog import Catalog

if __name__ == "__main__":
    (config_dir() / "scenario.schema.json").write_text(schema_text(Catalog()), encoding="utf-8")
