attack:
  name: aim_server_response_replay
  description: The server sends the previous tick's replies.
  attacker: insider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: rsu, service_type: aim_server, field: owner_id}
    resolve_to: {node_type: rsu, service_type: aim_server}
  stages:
    - id: replay
      type: replayer
      capabilities: [response.submit]
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
