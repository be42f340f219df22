"""Turn the columns that `AutoOrdinal` is given into the features that its members see."""
