"""Building blocks, model files and devices, shared by the stages."""
