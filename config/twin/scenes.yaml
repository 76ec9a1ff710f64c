# Scenes for the digital twin, besides the built-in CityRoad. docs/guides/twin/twin-scenes.md explains the keys.
version: 1
scenes:
  OpenGround:
    track: track.custom.v1
    spawnPoints:
      SpawnPoint_A: {x: 0, z: 0, yawDeg: 0}
    anchor: {lat: 31.230416, lng: 121.473701, alt: 4.5}
