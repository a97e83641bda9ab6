<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder>
      <pattern>%d{HH:mm:ss.SSS} %-5level %logger{0}: %msg%n%ex{3}</pattern>
    </encoder>
  </appender>
  <logger name="io.limiter" level="INFO"/>
  <logger name="org.testcontainers" level="OFF"/>
  <root level="ERROR">
    <appender-ref ref="console"/>
  </root>
</configuration>
