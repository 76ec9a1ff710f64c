string node_id
BodyTwist twist
