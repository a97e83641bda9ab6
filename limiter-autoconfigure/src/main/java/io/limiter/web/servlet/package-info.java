/** The limiter in Spring MVC. Not public API. */
@NullMarked
package io.limiter.web.servlet;

import org.jspecify.annotations.NullMarked;
