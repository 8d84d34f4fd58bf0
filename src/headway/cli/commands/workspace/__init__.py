"""Keep several states for one configuration."""
