attack:
  name: aim_client_phantom_vehicles
  description: Every car also asks for three that do not exist, in a row ahead of it.
  attacker: insider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: vehicle, service_type: self_informer, field: owner_id}
    resolve_to: {node_type: vehicle, service_type: aim_client}
  stages:
    - id: conjure
      type: phantom
      capabilities: [request.submit]
      params: {count: 3, spacing_m: 12}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
