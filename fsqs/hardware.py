"""The path by which estimators stored with the first release name `Hardware`."""

from fsqs.system.hardware import Hardware as Hardware
