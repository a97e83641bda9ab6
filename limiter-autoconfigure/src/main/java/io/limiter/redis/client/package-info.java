/**
 * A Redis client that batches, pipelines, routes by slot and never sends a command twice. It knows nothing of limits.
 * Not public API.
 *
 * <p>Calls go one way, and results come back as futures:
 *
 * <pre>
 * PipelinedClient -&gt; SlotRouter -&gt; NodeQueue -&gt; NodeConnection -&gt; Pipeline -&gt; Connection
 *                    picks a node  batches,     connects, probes   batches in   Lettuce, Jedis
 *                                  sheds        (CircuitBreaker)   flight       or Redisson
 * </pre>
 *
 * <h2>Threads</h2>
 *
 * <p>One event loop owns all state, handles every reply, and completes operations. It never blocks. With Lettuce it is
 * also the thread that reads and writes the sockets. With Redisson, Redisson's threads do that. With Jedis each
 * connection has a reader, which acts as the loop, under a lock, while it hands out replies; and a writer for batches
 * that might block. Connecting happens on other threads, and a timer thread does nothing but post the loop's ticks.
 * Shed operations are failed on a thread of their own.
 *
 * <p>Any other thread may only put an operation into a node's inbox, cancel it, or read a volatile field. Those methods
 * say so.
 *
 * <h2>Time</h2>
 *
 * <p>Waits are measured in ticks of the loop, not by a clock. When the JVM is paused or starved the ticks come late
 * too, so its own delay is not blamed on Redis.
 */
@NullMarked
package io.limiter.redis.client;

import org.jspecify.annotations.NullMarked;
