"""Standard errors, tails and multiplicity rules, as pure functions of arrays."""
