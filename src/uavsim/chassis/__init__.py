"""The parking robot's hardware: the MCU bridge, CANopen drives, their driver and their emulator."""
