"""What is concluded from the facts. Each rule is a pure function, and is written only here."""
