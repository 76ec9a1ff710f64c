# Each fault that has to stop a robot, and words of the cause that is then given.
CAUSES = {
    "silence": "silence",
    "reboot": "MCU",
    "bus_off": "bus-off",
    "queue_full": "queue is full",
    "drive_fault": "has a fault",
    "drive_silent": "silent",
    "drive_reboot": "node 3",
    "encoder_silent": "encoder",
}
