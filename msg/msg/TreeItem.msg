# One part of nested data. The parts come in reading order, since a message cannot hold itself.
int64 depth
string key  # blank in a list
string kind # mapping, list or text
string text
