"""How right incidents are on a simulated site, and what watching costs."""
