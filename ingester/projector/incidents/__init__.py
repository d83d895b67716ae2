"""Keeps the incidents. A module for each kind loads what its rule needs; `ledger` stores the result."""
