"""The forecast: the smooth engine, started from a robot's sensors. It only advises the shield."""
