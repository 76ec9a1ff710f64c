include: parking-fleet
displayName: Two robots park a car, down to the CAN bus
description: Each command passes the driver, serial bytes, an emulated MCU and CANopen drives.

chassis: mcu
