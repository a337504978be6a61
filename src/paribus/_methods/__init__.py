"""Each method is a function from fitted nuisances to evidence on each variable."""
