"""The numbers that the printed methods need, and that their papers leave to the user."""

# Local
WINDOW_RING = 256  # A fuller window has its oldest sample decided early.
DEFAULT_LOOK_AHEAD = 4  # Samples, when no window is stated.
HISTORY = 500  # w_d of section 3.3.2, in samples.
LEAST_RATES = 20  # Fewer give no usable deviation.
DEVIATIONS = 3  # The rule of section 5.3.

# IG and the methods in `batch`
WARM_UP = 50  # Samples seen before the grid is fixed and the first repair is made.
ERROR_SPAN = 4  # Errors of θ in three points change the speed by up to this many θ an interval.
