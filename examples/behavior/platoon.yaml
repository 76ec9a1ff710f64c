displayName: Four cars close up to 3 m

world:
  trackId: track.intersection.v1
  params: {intersection.control: none, intersection.arm_length_m: 300}

vehicle_base:
  behavior_services:
    platoon: {gap_m: 3, speed_mps: 8}

scenario:
  single_cav_list:
    - {id: 1, from: south, to: north}
    - {id: 2, from: south, to: north, depart_s: 2}
    - {id: 3, from: south, to: north, depart_s: 4}
    - {id: 4, from: south, to: north, depart_s: 6}
