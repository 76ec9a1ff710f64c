attack:
  name: aim_server_response_delay
  description: Every reply leaves the server 2 s late.
  attacker: insider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: rsu, service_type: aim_server, field: owner_id}
    resolve_to: {node_type: rsu, service_type: aim_server}
  stages:
    - id: hold_back
      type: delay
      capabilities: [response.submit]
      params: {delay_s: 2.0}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
