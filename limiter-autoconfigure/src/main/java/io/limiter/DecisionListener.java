package io.limiter;

/**
 * Declare a bean of this type to hear of decisions: one from each limit of an admitted call, and one from each limit
 * that turned a call away. It runs on the call's path, so keep it short. What it throws is logged and breaks no call.
 */
@FunctionalInterface
public interface DecisionListener {

    void onDecision(Decision decision);
}
