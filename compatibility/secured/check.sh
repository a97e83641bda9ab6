# Sourced by .ci/compatibility. Properties alone protect an application that has Spring Security, on both web stacks.

# secured_statuses CLIENT CALLS PATH [CURL OPTION...]
secured_statuses() {
  for _ in $(seq "$2"); do
    curl -s -o /dev/null -w '%{http_code} ' -H "X-Forwarded-For: $1" -H 'Accept: application/json' "${@:4}" "$url$3"
  done
}

# secured_headers CLIENT PATH [CURL OPTION...]
secured_headers() {
  curl -si -H "X-Forwarded-For: $1" -H 'Origin: https://shop.example' "${@:3}" "$url$2" | tr '[:upper:]' '[:lower:]'
}

for stack in servlet reactive; do
  redis-cli -p $port flushall >/dev/null
  serve java -XX:TieredStopAtLevel=1 -jar "$jar" "${options[@]}" --spring.main.web-application-type=$stack

  expect "$stack: 200s count" "200 200 200 200 200 429" "$(secured_statuses 203.0.113.1 6 /api/public/hello)"
  expect "$stack: 401s count" "401 401 401 401 401 429" "$(secured_statuses 203.0.113.2 6 /api/private)"
  expect "$stack: 404s count" "404 404 404 404 404 429" "$(secured_statuses 203.0.113.3 6 /api/public/absent)"
  expect "$stack: another spelling" 429 "$(secured_statuses 203.0.113.1 1 /%61pi/public/hello)"
  expect "$stack: an excluded path" 200 "$(secured_statuses 203.0.113.1 1 /api/public/health)"
  expect "$stack: an exempt network" "200 200 200 200 200 200" "$(secured_statuses 198.51.100.7 6 /api/public/hello)"
  expect "$stack: a browser" " 429" "$(secured_headers 203.0.113.2 /api/private -H 'Accept: text/html' | head -n 1)"
  expect "$stack: a limit for each user" "200 200 429" \
    "$(for client in 4 5 6; do secured_statuses 203.0.113.$client 1 /account/me -u ann:open-sesame; done)"

  expect "$stack: right passwords" "200 200 200 200" "$(secured_statuses 203.0.113.7 4 /home -u ann:open-sesame)"
  for name in ann nobody; do
    expect "$stack: Basic as $name" "401 401 401 429" "$(secured_statuses 203.0.113.7 4 /home -u $name:guess)"
    expect "$stack: the form as $name" "302 302 302 429" \
      "$(secured_statuses 203.0.113.8 4 /login -d "username=$name&password=guess")"
  done

  for refusal in "$(secured_headers 203.0.113.1 /api/public/hello)" \
    "$(secured_headers 203.0.113.7 /home -u ann:open-sesame)" \
    "$(secured_headers 203.0.113.8 /login -H 'Accept: text/html' -d 'username=ann&password=open-sesame')"; do
    expect "$stack: a refusal" " 429" "$(head -n 1 <<<"$refusal")"
    expect "$stack: its wait" "retry-after: " "$refusal"
    expect "$stack: across origins" "access-control-allow-origin: https://shop.example" "$refusal"
    expect_no "$stack: the catch-all" caught "$refusal"
  done
  stop
done

timeout 60 java -XX:TieredStopAtLevel=1 -jar "$jar" "${options[@]}" --server.port=0 --server.address=127.0.0.1 \
  --spring.profiles.active=unquoted >"$work/log" 2>&1 || true
expect "an unquoted expression" "limiter.limits.api.key is empty" "$(cat "$work/log")"
