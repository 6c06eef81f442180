"""The papers' experiments and the forecast backtest."""
