"""The members of `AutoOrdinal`. To add one, write its file and list it in `registry`."""
