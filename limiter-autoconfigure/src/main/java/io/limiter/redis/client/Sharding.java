package io.limiter.redis.client;

/** Which keys are certain to be on one server, so that one script may use them together. */
public enum Sharding {
    /** All keys. */
    NONE,
    /** Keys with the same hash tag, as on Cluster and most proxies. */
    BY_TAG,
    /** No two keys. A script runs where its first key is. */
    BY_KEY;

    /** The same text for keys that may be used together. */
    String shardOf(String key) {
        return switch (this) {
            case NONE -> "";
            case BY_KEY -> key;
            case BY_TAG -> {
                int open = key.indexOf('{');
                int close = key.indexOf('}', open);
                yield open >= 0 && close > open + 1 ? key.substring(open + 1, close) : key;
            }
        };
    }
}
