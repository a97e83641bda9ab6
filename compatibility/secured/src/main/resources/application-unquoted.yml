limiter.limits.api:
  key: #principalName
