/** What an application implements to add a strategy. */
@NullMarked
package io.limiter.spi;

import org.jspecify.annotations.NullMarked;
