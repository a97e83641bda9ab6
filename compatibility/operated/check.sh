# The endpoint and its console on each web stack, on the management port, behind a login and CSRF protection.

# meta NAME: that value of the console's page.
meta() {
  grep -oP "<meta name=\"$1\" content=\"\K[^\"]*" <<<"$page"
}

# change METHOD PATH [JSON]: prints the body and the status.
change() {
  curl -s -w ' %{http_code}' -b "$work/cookies" -u root:secret -H "$(meta csrf-header): $(meta csrf-token)" \
    -H 'content-type: application/json' -X "$1" "$endpoint/$2" ${3:+-d "$3"}
}

for stack in servlet reactive; do
  redis-cli -p $port flushall >/dev/null
  serve java -XX:TieredStopAtLevel=1 -jar "$jar" "${options[@]}" --spring.main.web-application-type=$stack \
    --management.server.port=0 --management.server.address=127.0.0.1 --management.endpoint.ratelimits.access=unrestricted
  ports=($(grep -oP 'started on port \K\d+' "$work/log"))
  url=http://127.0.0.1:${ports[0]}
  endpoint=http://127.0.0.1:${ports[1]}/actuator/ratelimits

  expect "$stack: a usage answer" '{"limit":"quota","allowed":true,"max":1,"remaining":0,' "$(curl -s "$url/usage")"
  expect "$stack: a refusal" '"allowed":false' "$(curl -s "$url/usage")"
  expect "$stack: JSON for curl" '"counting":true' "$(curl -s "$endpoint")"
  page=$(curl -s -c "$work/cookies" -H 'accept: text/html,*/*;q=0.8' "$endpoint")
  expect "$stack: the console" true "$(meta writable)"

  ban='{"key": "ann", "max": 0, "duration": "1d"}'
  expect_no "$stack: a change with no token" '^200' \
    "$(curl -s -o /dev/null -w '%{http_code}' -u root:secret -H 'content-type: application/json' -d "$ban" "$endpoint/quota")"
  expect "$stack: nothing changed" '"count":0' "$(curl -s "$endpoint/quota/overrides")"
  expect "$stack: a ban" "} 200" "$(change POST quota "$ban")"
  expect "$stack: its user" "by root" "$(cat "$work/log")"
  expect "$stack: its wait" '"max":0,"remaining":0,"retryAfterMillis":86' "$(curl -s "$url/usage")"
  expect "$stack: the overrides" '"storedKey":"ann"' "$(curl -s "$endpoint/quota/overrides")"
  expect "$stack: a mistake" "the max is -1" "$(change POST quota '{"max": -1, "duration": "1d"}')"
  expect "$stack: a removal" 204 "$(change DELETE 'quota/overrides?key=ann')"
  expect "$stack: the max again" '"max":1' "$(curl -s "$endpoint/quota?key=ann")"
  for _ in $(seq 50); do
    if curl -s "$endpoint/quota/refused" | grep -q '"count":2'; then break; fi
    sleep 0.2
  done
  expect "$stack: the most refused" '"storedKey":"ann","count":2' "$(curl -s "$endpoint/quota/refused")"
  stop
done
