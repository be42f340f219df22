"""From the text of a formula to a design matrix. No part of a formula is ever run as code."""
