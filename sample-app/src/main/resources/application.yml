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
      penalty: 30m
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
