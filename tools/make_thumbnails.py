"""Draw the console's picture of each shipped scenario: `make docs`."""

from uavsim.operator.scenarios.thumbnail_drawing import draw
from uavsim.operator.scenarios.thumbnails import shipped_path
from uavsim.scenario.format.includes import shipped_scenarios

if __name__ == "__main__":
    for file in shipped_scenarios().values():
        draw(file, shipped_path(file))
