"""From a plan to the real world and the state. Apply does what the plan says, and decides nothing again."""
