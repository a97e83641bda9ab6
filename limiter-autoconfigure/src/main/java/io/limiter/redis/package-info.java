/**
 * The strategies that count in Redis, their scripts and their key format. A strategy turns a claim into an operation for
 * {@code redis.client}. Not public API.
 */
@NullMarked
package io.limiter.redis;

import org.jspecify.annotations.NullMarked;
