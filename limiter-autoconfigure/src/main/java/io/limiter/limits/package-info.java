/** Which limits exist, and their settings now. Annotations and properties feed it, one way. Not public API. */
@NullMarked
package io.limiter.limits;

import org.jspecify.annotations.NullMarked;
