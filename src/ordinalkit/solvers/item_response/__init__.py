"""Item response models: ordinal regressions of many items on one latent trait."""
