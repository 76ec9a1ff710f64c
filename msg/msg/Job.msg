string from_bay
string to_bay
