/** The algorithms in Java, for outages and for applications' tests. Not public API. */
@NullMarked
package io.limiter.memory;

import org.jspecify.annotations.NullMarked;
