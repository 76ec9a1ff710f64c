PluginEntry[] vehicles
PluginEntry[] tracks
