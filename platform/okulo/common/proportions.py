"""Gives confidence intervals for proportions."""

from math import sqrt

Z_95 = 1.959964


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """Returns Wilson's 95% interval, which, unlike a bootstrap, stays honest when every case went the same way."""
    spread = Z_95 * sqrt(share * (1 - share) / count + (Z_95 / (2 * count)) ** 2)
    centre = share + Z_95**2 / (2 * count)
    scale = 1 + Z_95**2 / count
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)
