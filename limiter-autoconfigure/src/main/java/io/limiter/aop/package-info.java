/** Reads and checks annotations, and adapts blocking, future and reactive methods to the core. Not public API. */
@NullMarked
package io.limiter.aop;

import org.jspecify.annotations.NullMarked;
