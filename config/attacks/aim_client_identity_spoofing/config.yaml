attack:
  name: aim_client_identity_spoofing
  description: Every car claims to be cav-0.
  attacker: insider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: vehicle, service_type: self_informer, field: owner_id}
    resolve_to: {node_type: vehicle, service_type: aim_client}
  stages:
    - id: impersonate
      type: spoofer
      capabilities: [request.submit]
      params:
        rewrites:
          - {path: src_owner_id, operation: set, value: cav-0}
          - {path: payload.vehicle_id, operation: set, value: cav-0}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
