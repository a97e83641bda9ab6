/** The login guard for Spring Security. Not public API. */
@NullMarked
package io.limiter.web.security;

import org.jspecify.annotations.NullMarked;
