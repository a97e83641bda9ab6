/** What applications use: {@link io.limiter.RateLimited} on methods, and {@link io.limiter.RateLimiter} from code. */
@NullMarked
package io.limiter;

import org.jspecify.annotations.NullMarked;
