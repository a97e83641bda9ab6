/** Properties, wiring and the failure analyzer. Only the properties are public API. */
@NullMarked
package io.limiter.autoconfigure;

import org.jspecify.annotations.NullMarked;
