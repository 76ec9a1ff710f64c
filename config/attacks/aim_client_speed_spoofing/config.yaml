attack:
  name: aim_client_speed_spoofing
  description: Every car reports 5 m/s too much, and a heading 10 degrees off.
  attacker: insider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: vehicle, service_type: self_informer, field: owner_id}
    resolve_to: {node_type: vehicle, service_type: aim_client}
  stages:
    - id: exaggerate
      type: spoofer
      capabilities: [request.submit]
      params:
        rewrites:
          - {path: payload.speed_mps, operation: add, value: 5}
          - {path: payload.yaw_rad, operation: add, value: 0.1745}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
