attack:
  name: aim_client_response_sniffer
  description: Copies every reservation that a car receives.
  attacker: outsider
  start_trigger: {source: {kind: time}, verb: gte, value: 30}
  targets:
    kind: service_state_field
    source: {kind: snapshot, node_type: vehicle, service_type: self_informer, field: owner_id}
    resolve_to: {node_type: vehicle, service_type: aim_client}
  stages:
    - id: listen
      type: sniffer
      capabilities: [response.observe]
      stage_stop_trigger: {source: {kind: time}, verb: gte, value: 90}
