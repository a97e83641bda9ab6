/** The limiter in WebFlux. Not public API. */
@NullMarked
package io.limiter.web.reactive;

import org.jspecify.annotations.NullMarked;
