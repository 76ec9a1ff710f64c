# A subsystem's part of a scenario.
string name
Settings settings
