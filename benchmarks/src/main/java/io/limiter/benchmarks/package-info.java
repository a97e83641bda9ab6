/** The limiter and its peers, side by side against one real Redis. {@link io.limiter.benchmarks.Suite} runs them. */
@NullMarked
package io.limiter.benchmarks;

import org.jspecify.annotations.NullMarked;
