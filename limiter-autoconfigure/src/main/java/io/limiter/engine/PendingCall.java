package io.limiter.engine;

import java.util.concurrent.CompletableFuture;

/** The future answer of a call that may wait. */
abstract class PendingCall extends CompletableFuture<DefaultAcquisition> {

    /** Refuses the call if it waits, now or later. A first answer that is still on its way stands. */
    abstract void stopWaiting();
}
