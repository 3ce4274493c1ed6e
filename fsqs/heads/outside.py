"""The path by which estimators stored with the first release name `FunctionHead`."""

from fsqs.heads.framework.plugins import FunctionHead as FunctionHead
