"""Kernel matrices, their factors, and the kernel discriminant."""
