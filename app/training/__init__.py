"""The jobs that train a model on the store and put it live."""
