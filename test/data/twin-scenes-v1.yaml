version: 1
scenes:
  Yard:
    track: track.basic_arena.v1
    spawnPoints:
      Gate: {x: 2, z: -3, yawDeg: 90}
    anchor: {lat: 48.137, lng: 11.575, alt: 520}
