"""From configuration and state to a plan. Nothing here changes the real world, or the stored state."""
