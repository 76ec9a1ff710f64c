ControlOutput[] outputs
