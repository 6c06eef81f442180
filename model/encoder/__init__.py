"""CLAIS: contrastive learning of trajectory vectors on graphs."""
