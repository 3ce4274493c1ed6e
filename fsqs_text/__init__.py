"""The text track: datasets, encoders and labelling."""
