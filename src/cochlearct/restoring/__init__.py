"""A synthetic Pre-CT of each implanted ear (Wang et al. 2019)."""
