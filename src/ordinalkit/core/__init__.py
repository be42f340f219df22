"""What everything shares: the scale, links, kernels, costs, messages and threads."""
