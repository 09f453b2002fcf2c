"""What every benchmark shares: cases, clocks, fresh processes and the ledger."""
