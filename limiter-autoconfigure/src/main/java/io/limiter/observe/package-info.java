/** Metrics, health and the actuator endpoint. Not public API. */
@NullMarked
package io.limiter.observe;

import org.jspecify.annotations.NullMarked;
