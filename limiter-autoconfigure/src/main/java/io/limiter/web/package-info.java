/** What Spring MVC and WebFlux share: the client's address, the headers and the 429. Not public API. */
@NullMarked
package io.limiter.web;

import org.jspecify.annotations.NullMarked;
