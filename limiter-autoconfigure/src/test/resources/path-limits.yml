limiter:
  trusted-proxies: 127.0.0.1
  exempt: [198.51.100.0/24]
  limits:
    api: { paths: [/api/**], exclude-paths: [/api/health], max: 2, window: 1h }
    missing: { paths: [/missing/**, /secure/flood], max: 1, window: 1h }
    message: { paths: /t/message, max: 1, window: 1h, penalty: 2h, message: Slow down. }
    methods: { paths: t/methods, methods: "get, POST", max: 1, window: 1h }
    tenant: { paths: "/tenants/{tenant:[a-z]{1,8}}/**", key: "#tenant", max: 1, window: 1h }
    cost: { paths: /t/cost, cost: "#params['n'] ?: 1", max: 5, window: 1h }
    condition: { paths: /t/condition, condition: "#params['free'] == null", max: 1, window: 1h }
    by-path: { paths: /t/by-path/*, key: "{#method, #path}", max: 1, window: 1h }
    plan: { paths: /t/plan, plan: "#params['plan']", plans: { pro: 2 }, max: 1, window: 1h }
    max-from: { paths: /t/max, max-from: "#params['max']", max: 1, window: 1h }
    outer: { paths: /t/stack/**, max: 2, window: 1h }
    inner: { paths: /t/stack/in, max: 1, window: 1h }
    shadow: { paths: /t/shadow, shadow: true, max: 1, window: 1h }
    disabled: { paths: /t/off, enabled: false, max: 1, window: 1h }
    wait: { paths: /t/wait, max: 1, window: 200ms, max-wait: 10s }
    principal: { paths: /t/principal, key: "#principalName ?: #clientIp", max: 1, window: 1h }
    on-success: { paths: /status/on-success/**, charge: on-success, max: 1, window: 1h }
    on-failure: { paths: /status/on-failure/**, charge: on-failure, max: 1, window: 1h }
    slots: { paths: /slots/**, strategy: concurrency, key: all, max: 1 }
    annotatedToo: { paths: /both/** }
    login: { logins: true, max: 3, window: 15m, penalty: 30m, max-wait: 10s, message: Too many guesses. }
    admin-login: { logins: true, paths: /secure/admin, key: "#username", max: 1, window: 1h }
