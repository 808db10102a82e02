"""The only code that knows MPyC's internals: links, launcher, guards, comparison and ledger."""
