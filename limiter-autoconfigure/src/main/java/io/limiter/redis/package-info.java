/**
 * The strategies that count in Redis, and the connection that they share. Not public API.
 *
 * <p>A strategy makes a {@code Operation}. {@code SlotRouter} picks the {@code NodeQueue} of the node that owns its key. The lane sends
 * whatever has queued as one {@code Batch}, over the {@code Connection} that its {@code NodeConnection} keeps open.
 */
@NullMarked
package io.limiter.redis;

import org.jspecify.annotations.NullMarked;
