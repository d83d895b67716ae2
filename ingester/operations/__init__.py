"""What an operator does to a deployment."""
