# vehicle.parking_robot.compact.v1. No such robot was built, so every value is an assumption.
# parking-robot.yaml explains the keys, and shows the defaults of those that are left out here.
version: 1
verified: false

body: {length_m: 1.1, width_m: 0.44, height_m: 0.1}
arms: {reach_m: 0.05}
scanner: {ahead_m: 0, left_m: 0, up_m: 0.07, turn_deg: 0, upside_down: false}

wheels:
  - name: front_left
    x_m: 0.4
    y_m: 0.14
    traction: {node: 1, direction: 1, counts_per_m: 500000}
    steering: {node: 5, direction: 1, counts_per_turn: 1000000}
    encoder: {node: 11, direction: 1, counts_per_turn: 65536, zero_counts: 32768}
  - name: front_right
    x_m: 0.4
    y_m: -0.14
    traction: {node: 2, direction: -1, counts_per_m: 500000}
    steering: {node: 6, direction: 1, counts_per_turn: 1000000}
    encoder: {node: 12, direction: 1, counts_per_turn: 65536, zero_counts: 32768}
  - name: rear_left
    x_m: -0.4
    y_m: 0.14
    traction: {node: 3, direction: 1, counts_per_m: 500000}
    steering: {node: 7, direction: 1, counts_per_turn: 1000000}
    encoder: {node: 13, direction: 1, counts_per_turn: 65536, zero_counts: 32768}
  - name: rear_right
    x_m: -0.4
    y_m: -0.14
    traction: {node: 4, direction: -1, counts_per_m: 500000}
    steering: {node: 8, direction: 1, counts_per_turn: 1000000}
    encoder: {node: 14, direction: 1, counts_per_turn: 65536, zero_counts: 32768}

clamps:
  - {name: left, node: 9, direction: 1, open_counts: 0, travel_counts: 200000}
  - {name: right, node: 10, direction: -1, open_counts: 0, travel_counts: 200000}

motion:
  control_point_radius_m: 0.4
