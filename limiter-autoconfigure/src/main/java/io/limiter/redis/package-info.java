/**
 * The strategies that count in Redis, and the connection that they share. Not public API.
 *
 * <p>A strategy makes a {@code Job}. {@code Shards} picks the {@code Lane} of the node that owns its key. The lane sends
 * whatever has queued as one {@code Trip}, over the {@code Wire} that its {@code Link} keeps open.
 */
@NullMarked
package io.limiter.redis;

import org.jspecify.annotations.NullMarked;
