# Flags or parameters. values[i] belongs to keys[i].
string[] keys
string[] values
