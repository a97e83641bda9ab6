/** Decides a call: stacking, refunds, remembered refusals, waiting and the outage policy. Not public API. */
@NullMarked
package io.limiter.engine;

import org.jspecify.annotations.NullMarked;
