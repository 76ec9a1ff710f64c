attack:
  name: slow_down
  start_trigger: {source: {kind: time}, verb: gte, value: 5}
  stop_trigger: {source: {kind: time}, verb: gte, value: 25}
  targets:
    source: {node_type: rsu, service_type: speed_advice, field: owner_id}
    resolve_to: {service_type: speed_advice}
  stages:
    - id: quarter
      type: spoofer
      capabilities: [response.submit]
      params:
        rewrites:
          - {path: payload.speed_mps, operation: multiply, value: 0.25}
