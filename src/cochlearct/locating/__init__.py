"""Which inner ears a scan holds, and seven landmarks on each (Zhang et al. 2020)."""
