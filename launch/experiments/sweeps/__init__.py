"""One sweep to a module. Each defines `EXPERIMENT`, and the module's name is its name."""
