"""Background location from the OwnTracks app, reduced on arrival by the rules that an agent applies on the device."""
