# One message to one receiver. The src and dst fields are the envelope's, which nothing verifies.
string src_owner_id
string src_service_type
string dst_owner_id
string dst_service_type
string sender_id # the node that really sent it
string receiver_id
int64 sent_tick
string fate      # delivered, lost, out_of_range or undeliverable
string payload_type
Values payload   # keys are paths, such as trajectory[1].x_m
