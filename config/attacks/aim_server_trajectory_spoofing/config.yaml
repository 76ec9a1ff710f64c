attack:
  name: aim_server_trajectory_spoofing
  description: A reservation's first three points move 50 m east.
  attacker: insider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: rsu, service_type: aim_server, field: owner_id}
    resolve_to: {node_type: rsu, service_type: aim_server}
  stages:
    - id: bend
      type: spoofer
      capabilities: [response.submit]
      params:
        rewrites:
          - {path: "payload.trajectory[0].x_m", operation: add, value: 50}
          - {path: "payload.trajectory[1].x_m", operation: add, value: 50}
          - {path: "payload.trajectory[2].x_m", operation: add, value: 50}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
