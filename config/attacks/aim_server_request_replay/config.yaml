attack:
  name: aim_server_request_replay
  description: The server gets the previous tick's requests.
  attacker: insider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: rsu, service_type: aim_server, field: owner_id}
    resolve_to: {node_type: rsu, service_type: aim_server}
  stages:
    - id: replay
      type: replayer
      capabilities: [request.observe]
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
