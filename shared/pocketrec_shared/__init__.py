"""What the agent and the server have in common."""
