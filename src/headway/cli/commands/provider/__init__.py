"""Write, install and package a provider in Python."""
