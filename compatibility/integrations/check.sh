# Refusals beside Spring Security, CORS, GraphQL, Jersey and springdoc, on both web stacks. Sourced by .ci/compatibility.

# answer PATH [CURL OPTION...]: the whole response, in lower case.
answer() {
  curl -si "$url$1" "${@:2}" | tr -d '\r' | tr '[:upper:]' '[:lower:]'
}

expect_own_keys() {
  expect_five_then_429 "$1"
  expect "another client of $1" "http/1.1 200" "$(answer "$1" -H 'Forwarded: for=192.0.2.1')"
}

greeting() {
  answer /graphql -H 'Content-Type: application/json' -d '{"query":"{greeting}"}' "$@"
}

check_integrations() {
  local jar=$jar stack response unpacked=$work/jersey-$boot
  local run=(java -XX:TieredStopAtLevel=1 -Dspring.threads.virtual.enabled=true)
  if [[ $boot != 3.* ]]; then
    build "$work/springdoc-$boot" "$boot" -pl integrations -Dspringdoc.version=3.2.0
    jar=$work/springdoc-$boot/integrations/target/app.jar
  fi

  for stack in servlet reactive; do
    redis-cli -p "$port" flushall >/dev/null
    serve "${run[@]}" -jar "$jar" "${options[@]}" --spring.main.web-application-type=$stack
    expect "$stack: a virtual thread" virtualthread "$(answer /open/hello -H 'Forwarded: for=192.0.2.2')"
    expect_own_keys /open/hello
    if [ $stack = servlet ]; then expect_own_keys /jersey/hello; fi
    expect "$stack: the request's language" langsamer "$(answer /open/closed -H 'Accept-Language: de')"

    response=$(answer /private/closed -H 'Accept: text/html' -H 'Origin: http://shop.example')
    expect "$stack: a browser's status" "http/1.1 429" "$response"
    expect "$stack: the error page" "<h1>slow down</h1>" "$response"
    expect "$stack: Security's CORS" "allow-origin: http://shop.example" "$response"
    expect "$stack: exposed headers" "expose-headers: retry-after, x-ratelimit-limit" "$response"
    expect "$stack: a handler's CORS" "allow-origin: http://blog.example" \
      "$(answer /open/closed -H 'Origin: http://blog.example')"

    expect "$stack: GraphQL" '"greeting":"hello"' "$(greeting)"
    expect "$stack: GraphQL's refusal" too_many_requests "$(greeting)"
    expect "$stack: GraphQL for another client" '"greeting":"hello"' "$(greeting -H 'Forwarded: for=192.0.2.1')"
    expect "$stack: OpenAPI" "<2>" "<$(answer /v3/api-docs | grep -o '"429":{[^}]*"retry-after"' | wc -l)>"
    stop

    serve "${run[@]}" -jar "$jar" "${options[@]}" --spring.main.web-application-type=$stack --spring.profiles.active=envelope
    response=$(answer /open/closed -H 'Accept-Language: de')
    expect "$stack: the application's handler" '{"error":"langsamer"}' "$response"
    expect "$stack: its status" "http/1.1 429" "$response"
    expect "$stack: its headers" "x-ratelimit-remaining: 0" "$response"
    stop
  done

  # Jersey alone, with neither Spring MVC nor WebFlux.
  mkdir "$unpacked"
  (cd "$unpacked" && jar xf "$jar" && cd BOOT-INF/lib && rm -f ./*webmvc* ./*webflux* ./springdoc* ./*graphql*)
  redis-cli -p "$port" flushall >/dev/null
  serve "${run[@]}" -cp "$unpacked/BOOT-INF/classes:$unpacked/BOOT-INF/lib/*" example.IntegrationsApplication "${options[@]}"
  expect_own_keys /jersey/hello
  expect "Jersey alone: a path limit" langsamer "$(answer /jersey/closed -H 'Accept-Language: de')"
  expect "Jersey alone: a browser" "http/1.1 429" "$(answer /jersey/hello -H 'Accept: text/html')"
  stop
}

check_integrations
