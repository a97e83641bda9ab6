package io.limiter.redis.client;

/** Where a node is, and whether it is a Sentinel, which has credentials of its own. Port 0 means a Unix socket. */
record Endpoint(String host, int port, boolean sentinel) {

    static Endpoint data(String host, int port) {
        return new Endpoint(host, port, false);
    }

    /** Reads {@code host:port} as Redis writes it, where no host means the one that is speaking. */
    Endpoint resolve(String address) {
        int colon = address.lastIndexOf(':');
        return resolve(address.substring(0, colon), address.substring(colon + 1));
    }

    Endpoint resolve(String otherHost, String otherPort) {
        return data(otherHost.isEmpty() || otherHost.equals("?") ? host : otherHost, Integer.parseInt(otherPort));
    }

    @Override
    public String toString() {
        return port == 0 ? host : host + ":" + port;
    }
}
