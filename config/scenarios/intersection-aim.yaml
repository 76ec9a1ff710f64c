displayName: A junction run by reservations
description: The arrivals of intersection-signal. Each car asks the roadside unit for a passage.

include: intersection-signal

world:
  params: {intersection.control: reservation}

vehicle_base:
  behavior_services:
    - type: self_informer
    - type: aim_client
    - type: movement_controller

scenario:
  rsu_list:
    - id: 1
      behavior_services:
        - type: aim_server
