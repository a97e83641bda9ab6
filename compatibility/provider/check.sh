# Sourced by .ci/compatibility. Outbound limits, and a JMS listener whose broker gives up at the first failure.
serve java -XX:TieredStopAtLevel=1 -jar "$jar" "${options[@]}" --limiter.timeout=10s \
  '--spring.activemq.broker-url=vm://localhost?broker.persistent=false&broker.useJmx=false&jms.redeliveryPolicy.maximumRedeliveries=0'

expect "free cache hits" "tea1 tea1 tea1 jam2 " "$(curl -s -w ' ' "$url/price?item="{tea,tea,tea,jam})"
expect "the caller's own limit" "x-ratelimit-limit: 100" "$(curl -si "$url/price?item=tea" | tr '[:upper:]' '[:lower:]')"
expect "the provider's quota" 503 "$(curl -s -o /dev/null -w '%{http_code}' "$url/price?item=oil")"
for feign in false true; do
  expect "a pause after the provider's 429" "500 503" \
    "$(for _ in 1 2; do curl -s -o /dev/null -w '%{http_code} ' "$url/busy?byFeign=$feign"; done)"
done

curl -s "$url/order?number=[1-5]" >/dev/null
for _ in $(seq 100); do
  [[ $(curl -s "$url/handled") == *5* ]] && grep -q delivered: "$work/log" && break
  sleep 0.2
done
expect "every message" "[1, 2, 3, 4, 5]" "$(curl -s "$url/handled")"
expect "Kafka's and Rabbit's listeners wait" "delivered: [a, b, c, d]" "$(cat "$work/log")"
stop
