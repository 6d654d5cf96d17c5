"""Each module but `cli`, `harness` and `install` checks against one outside program."""
