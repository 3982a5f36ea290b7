"""What is estimated from what cabs did: demonstrators, the reward, demand and road costs."""
