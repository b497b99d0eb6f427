"""Schema, migrations, ledger and saved model: the only SQL."""
