/** Reads and checks annotations, evaluates their expressions, and intercepts calls. Not public API. */
@NullMarked
package io.limiter.aop;

import org.jspecify.annotations.NullMarked;
