"""The text track: datasets, encoders, users' tables and labelling."""
