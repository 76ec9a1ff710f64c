# The whole description of the robot. The simulator reads it through descriptor.json, and a real
# robot through `robot.launch.py profile:=`. config/chassis/parking-robot.yaml shows every key.
version: 1
verified: false

body: {length_m: 1.3, width_m: 0.9, height_m: 0.12}
arms: {reach_m: 0.06}
scanner: {ahead_m: 0.2, left_m: 0, up_m: 0.09, turn_deg: 180, upside_down: false}

# x is forward and y left, from the middle of the body. Their order is free.
wheels:
  - name: rear_left
    x_m: -0.35
    y_m: 0.25
    traction: {node: 5, direction: -1, counts_per_m: 200000}
    steering: {node: 1, direction: -1, counts_per_turn: 800000}
    encoder: {node: 11, direction: 1, counts_per_turn: 16384, zero_counts: 4000}
  - name: front_left
    x_m: 0.5
    y_m: 0.32
    traction: {node: 6, direction: -1, counts_per_m: 200000}
    steering: {node: 2, direction: -1, counts_per_turn: 800000}
    encoder: {node: 12, direction: 1, counts_per_turn: 16384, zero_counts: 4000}
  - name: front_right
    x_m: 0.5
    y_m: -0.32
    traction: {node: 7, direction: 1, counts_per_m: 200000}
    steering: {node: 3, direction: -1, counts_per_turn: 800000}
    encoder: {node: 13, direction: 1, counts_per_turn: 16384, zero_counts: 4000}
  - name: rear_right
    x_m: -0.35
    y_m: -0.25
    traction: {node: 8, direction: 1, counts_per_m: 200000}
    steering: {node: 4, direction: -1, counts_per_turn: 800000}
    encoder: {node: 14, direction: 1, counts_per_turn: 16384, zero_counts: 4000}

clamps:
  - {name: left, node: 9, direction: 1, open_counts: 0, travel_counts: 150000}
  - {name: right, node: 10, direction: -1, open_counts: 0, travel_counts: 150000}

motion:
  steering_stop_deg: 120
  steering_rate_degps: 70
  top_wheel_speed_mps: 1.0
  control_point_radius_m: 0.45
  clamp_travel_s: 2.5
