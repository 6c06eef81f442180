"""Where a ship will be: dead reckoning, the paper's LSTM, and the default forecaster by analogs."""
