package io.limiter;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Repeatable;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Limits how often a bean's method runs, counted across all instances of the application.
 *
 * <pre>
 * &#64;GetMapping("/search")
 * &#64;RateLimited(key = "#clientIp", max = 100, window = "1m")
 * List&lt;Hit&gt; search(String q) { ... }
 * </pre>
 *
 * <p>Repeat it to stack limits. On a type it applies to each public method, beside the method's own limits.
 *
 * <p>Expressions are SpEL. They see the parameters ({@code #userId}, {@code #p0}), beans
 * ({@code @plans.of(#userId)}), {@code #clientIp}, {@code #principalName} and {@code #headers['X-Api-Key']}.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
@Repeatable(RateLimited.List.class)
public @interface RateLimited {

    /** The default of {@link #max}: the value comes from the properties, or from another annotation of this name. */
    long UNSET = Long.MIN_VALUE;

    /**
     * Whose calls count together. Empty, the default, means all callers. Plain text of letters, digits and
     * {@code :._-/} is a literal; anything else is an expression.
     */
    String key() default "";

    /** Permits per window. 0 refuses everything. Required, unless the limit of this name has it from elsewhere. */
    long max() default UNSET;

    /**
     * A duration with its unit ({@code 500ms}, {@code 1m}, {@code PT1H}), a property placeholder,
     * {@code calendar-day} or {@code calendar-month}. Required, unless the limit of this name has it from elsewhere.
     * The {@code concurrency} strategy takes none.
     */
    String window() default "";

    /**
     * The limit's name in properties, metrics and {@link RateLimiter}. Annotations of one name share their counters.
     * Defaults to the literal key, else to the class and method, as in {@code search-controller-search}.
     */
    String name() default "";

    /** A built-in strategy or the name of a {@code CounterStrategy} bean. Defaults to {@code limiter.strategy}. */
    String strategy() default "";

    /** An expression for the permits that a call takes. Defaults to 1; 0 is free. */
    String cost() default "";

    /**
     * An expression over {@code #result} for what the call has proved to cost. {@link #cost} is then an estimate, and the
     * difference is returned or charged when the call ends. For a stream, the last value that is not null counts. Null,
     * or a call that fails, leaves the estimate.
     */
    String actualCost() default "";

    /** An expression for whether the limit applies to a call. By default it does. */
    String condition() default "";

    /** An expression for the plan whose max applies. Null, or an unknown plan, gets the base max. */
    String plan() default "";

    /**
     * An expression for this call's max, such as {@code @customers.quota(#id)}. Null falls back to the {@link #plan},
     * and then to {@link #max}.
     */
    String maxFrom() default "";

    /** Which calls keep their permits. Defaults to all. */
    Charge charge() default Charge.ALWAYS;

    /**
     * An expression over {@code #result} that marks a call as failed, for {@link #charge}. A call also fails when it
     * throws, completes exceptionally, or answers with status 400 or above.
     */
    String failureIf() default "";

    /**
     * Whether the limit protects a provider that this method calls. It then runs inside retries and caching, its counts
     * are not shown to your callers, its refusal is a 503 to them, and the provider's own 429 pauses the key. A limit on
     * an {@code @HttpExchange} or Feign client is outbound whatever this says, unless its {@code outbound} property is
     * false.
     */
    boolean outbound() default false;

    /** What happens while Redis gives no answer. */
    OnOutage onOutage() default OnOutage.DEFAULT;

    /**
     * A method of the same bean that answers a refused call. It has this method's parameters, optionally followed by
     * the {@link Decision}. By default a refusal throws {@link RateLimitExceededException}.
     */
    String fallback() default "";

    /** The text of the refusal, and the {@code detail} of the 429's body. May hold property placeholders. */
    String message() default "";

    /** Holds repeated {@link RateLimited} annotations. */
    @Documented
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.METHOD, ElementType.TYPE})
    @interface List {
        RateLimited[] value();
    }
}
