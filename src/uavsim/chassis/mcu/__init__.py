"""The MCU serial bridge: its wire format, the host's side of it, and an emulated MCU."""
