attack:
  name: aim_server_request_ddos
  description: The server loses 30% of its requests, as if overloaded.
  attacker: outsider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: rsu, service_type: aim_server, field: owner_id}
    resolve_to: {node_type: rsu, service_type: aim_server}
  stages:
    - id: overload
      type: dropper
      capabilities: [request.observe]
      params: {drop_rate: 0.3}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
