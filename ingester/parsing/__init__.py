"""From a message's bytes to valid, masked, identified events. No I/O."""
