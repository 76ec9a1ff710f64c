attack:
  name: aim_client_request_flood
  description: Every car sends each request 100 times more.
  attacker: insider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: vehicle, service_type: self_informer, field: owner_id}
    resolve_to: {node_type: vehicle, service_type: aim_client}
  stages:
    - id: flood
      type: flood
      capabilities: [request.submit]
      params: {copies: 100}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
