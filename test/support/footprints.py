"""Boxes as shapely's polygons, the oracle for the product's own geometry."""

import shapely
from shapely import affinity


def polygon(x_m, y_m, yaw_rad, half_length_m, half_width_m):
    box = shapely.box(-half_length_m, -half_width_m, half_length_m, half_width_m)
    return affinity.translate(affinity.rotate(box, yaw_rad, use_radians=True), x_m, y_m)


def union(boxes):
    return shapely.union_all([polygon(*box) for box in boxes])
