"""What every behavior service rests on: its protocol, registry, owners and messages."""
