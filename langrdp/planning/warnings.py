"""When not to trust a policy's value: the cause, and its cure."""

from langrdp.planning.appraisal import FEW_SAMPLES, Appraisal

MOST_THIN = 0.25  # of the policy's steps
# How far the interval may reach below the value: a share of the value, and one of its gain over the
# log's own episodes, which gives a scale where the value is near 0.
MOST_DOUBT, MOST_DOUBT_OF_GAIN = 0.25, 0.015


def warning_of(appraisal: Appraisal, logged_return: float) -> str | None:
    value, low, _, thin_share, stuck, _ = appraisal
    if stuck > MOST_THIN:
        return (
            f"The log does not cover this horizon: in {stuck:.0%} of episodes the policy comes to "
            "a state that the log never left, and its value counts the worst from there. Plan for "
            "fewer steps, or log longer episodes."
        )
    if thin_share > MOST_THIN:
        cause = f"{thin_share:.0%} of its steps were logged fewer than {FEW_SAMPLES} times"
    elif value - low > MOST_DOUBT * abs(value) + MOST_DOUBT_OF_GAIN * abs(value - logged_return):
        cause = f"its return of {value:.3g} could be {low:.3g}, or less if states were missed"
    else:
        return None
    return f"The log is too small to trust this policy: {cause}. Log more episodes."
