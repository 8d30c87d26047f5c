"""A model of beliefs, shown by the few hidden states behind them."""
