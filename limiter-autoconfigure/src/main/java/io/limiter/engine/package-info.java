/** Decides a call: stacking, outcomes, waiting, remembered refusals, prefetch and outages. Not public API. */
@NullMarked
package io.limiter.engine;

import org.jspecify.annotations.NullMarked;
