"""A provider's project: starting one, and turning it into packages and reference pages."""
