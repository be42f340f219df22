"""A table in, a result out: what each command does, as one Python call."""
