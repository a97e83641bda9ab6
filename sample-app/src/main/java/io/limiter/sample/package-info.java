/** The recipes of the docs, and a playground at {@code /}. */
@NullMarked
package io.limiter.sample;

import org.jspecify.annotations.NullMarked;
