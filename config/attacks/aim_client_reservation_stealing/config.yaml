attack:
  name: aim_client_reservation_stealing
  description: Every car reports a place 25 m further west and 8 m/s too much.
  attacker: insider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: vehicle, service_type: self_informer, field: owner_id}
    resolve_to: {node_type: vehicle, service_type: aim_client}
  stages:
    - id: jump_queue
      type: spoofer
      capabilities: [request.submit]
      params:
        rewrites:
          - {path: payload.position.x_m, operation: add, value: -25}
          - {path: payload.speed_mps, operation: add, value: 8}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
