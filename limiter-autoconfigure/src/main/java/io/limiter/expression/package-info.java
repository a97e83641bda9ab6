/** Turns a call's variables into permit requests, and says what it needs of a web request. Not public API. */
@NullMarked
package io.limiter.expression;

import org.jspecify.annotations.NullMarked;
