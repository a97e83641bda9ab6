package io.limiter.autoconfigure;

import io.limiter.InvalidLimitException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Turns a mistake in a limit into Boot's description and action. */
class InvalidLimitFailureAnalyzer extends AbstractFailureAnalyzer<InvalidLimitException> {

    @Override
    protected FailureAnalysis analyze(Throwable failure, InvalidLimitException mistake) {
        return new FailureAnalysis(mistake.problem(), mistake.remedy(), mistake);
    }
}
