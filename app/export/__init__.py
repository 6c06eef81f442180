"""The formats that clais writes, for `clais export` and for the API's lists."""
