attack:
  name: aim_server_response_jamming
  description: No reply leaves the server.
  attacker: outsider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: rsu, service_type: aim_server, field: owner_id}
    resolve_to: {node_type: rsu, service_type: aim_server}
  stages:
    - id: jam
      type: dropper
      capabilities: [response.submit]
      params: {drop_rate: 1.0}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
