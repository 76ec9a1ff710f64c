displayName: A speed advice from the roadside

world:
  trackId: track.intersection.v1
  params: {intersection.control: stop}

radio: {range_m: 80}

vehicle_base:
  behavior_services:
    speed_advice: {}  # a mapping adds to the default services

scenario:
  rsu_list:
    - id: 1
      behavior_services:
        - type: speed_advice
          speed_mps: 8
  single_cav_list:
    - {id: 100, from: west, to: east}
    - {id: 101, from: south, to: east, depart_s: 4}
