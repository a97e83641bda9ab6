spring.security.user:
  name: ann
  password: open-sesame

limiter:
  trusted-proxies: 127.0.0.1
  exempt: [198.51.100.0/24]
  limits:
    api:
      paths: [/api/**]
      exclude-paths: [/api/public/health]
      max: 5
      window: 1h
    user:
      paths: [/account/**]
      key: "#principalName"
      max: 2
      window: 1h
    login:
      logins: true
      max: 3
      window: 15m
      penalty: 30m
