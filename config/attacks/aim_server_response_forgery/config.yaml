attack:
  name: aim_server_response_forgery
  description: Every reply is swapped for one that is 15% slower, which a car could well drive.
  attacker: outsider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: rsu, service_type: aim_server, field: owner_id}
    resolve_to: {node_type: rsu, service_type: aim_server}
  stages:
    - id: forge
      type: spoofer
      capabilities: [response.submit]
      params:
        rewrites:
          - {path: payload.step_s, operation: multiply, value: 1.15}
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
