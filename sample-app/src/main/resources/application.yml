spring:
  application:
    name: sample

limiter:
  strategy: fixed-window
  limits:
    search:
      max: 10
      window: 1m
      strategy: token-bucket
      plans:
        pro: 600
    search-quota:
      max: 1000
      window: calendar-month
      strategy: fixed-window
      plans:
        pro: 1000000
    login:
      logins: true
      max: 5
      window: 15m
      penalty: 30m
    login-account:
      logins: true
      key: "#username"
      max: 50
      window: 1h
    chat-requests:
      plans:
        pro: 300
    chat-tokens:
      plans:
        pro: 20000
    sms-minute:
      headers: false
    sms-day:
      headers: false

management:
  endpoints:
    web:
      exposure:
        include: health, metrics, ratelimits
  endpoint:
    health:
      show-components: always
