# One observation of one vehicle, as an environment gives it.
string name
string dtype # as NumPy writes it, such as <f4
int64[] shape
uint8[] data
