attack:
  name: aim_client_position_spoofing
  description: Every car reports a place 20 m west of its own.
  attacker: insider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: vehicle, service_type: self_informer, field: owner_id}
    resolve_to: {node_type: vehicle, service_type: aim_client}
  stages:
    - id: misplace
      type: spoofer
      capabilities: [request.submit]
      params:
        rewrites:
          - {path: payload.position.x_m, operation: add, value: -20}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
