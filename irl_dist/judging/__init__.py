"""What a policy is worth: in simulation, in real searches and in a pilot."""
