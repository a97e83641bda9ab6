package io.limiter;

/** Which calls keep their permits. Permits are always taken before the call, so parallel calls cannot overshoot. */
public enum Charge {
    /** Every admitted call. */
    ALWAYS,
    /** Calls that succeed, such as purchases. A failed call gives its permits back. */
    ON_SUCCESS,
    /** Calls that fail, such as wrong passwords. A successful call gives its permits back. */
    ON_FAILURE
}
