"""What a move teaches, and the trainer that follows the ledger."""
