string sender_id
string receiver_id
string fate # of the last message: delivered or lost
