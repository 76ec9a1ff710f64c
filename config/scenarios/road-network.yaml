displayName: A main street in SUMO's traffic
description: A signal, a junction run by reservations and a roundabout. Half the cars are connected.

world:
  network: ../networks/town.net.xml
  params: {network.managed: market}

traffic:
  routes: ../networks/town.rou.xml
  connected_share: 0.5

vehicle_base:
  behavior_services:
    aim_client: {}

scenario:
  rsu_list:
    - id: 1
      behavior_services: [aim_server]

flags:
  sim.duration_s: 600
