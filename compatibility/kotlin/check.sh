# Sourced by .ci/compatibility. Suspending functions and Flow, in MVC and then in WebFlux on Netty.
kotlin=$work/$boot/kotlin/unpacked
mkdir "$kotlin"
(cd "$kotlin" && jar xf "$jar")

for server in Tomcat Netty; do
  redis-cli -p $port flushall >/dev/null
  serve java -XX:TieredStopAtLevel=1 -cp "$kotlin/BOOT-INF/classes:$kotlin/BOOT-INF/lib/*" example.KotlinApplicationKt \
    "${options[@]}" --limiter.timeout=10s
  expect "the server" "$server started" "$(cat "$work/log")"
  for path in /suspend /unit /flow /suspend-flow; do expect_five_then_429 $path; done
  expect "the client's address as the key" '{127.0.0.1}' "$(redis-cli -p $port keys '*handlers-suspending:*')"
  expect "wrong passwords" "200 200 200 401 401 429" "$(for password in right right right wrong wrong right; do
    curl -s -o /dev/null -w '%{http_code} ' "$url/login?user=ann&password=$password"
  done)"
  expect "fallbacks" "[[text1, 7, [word], [later]], [wait1:1, 0, [none], [none]]]" "$(curl -s "$url/fallbacks")"
  expect "outcomes" "[IllegalState, null, a, IllegalState, b, RateLimitExceeded] [IllegalState, [1], RateLimitExceeded]" \
    "$(curl -s "$url/outcomes")"
  expect "actual costs" "left: 770" "$(curl -s "$url/costs")"
  expect "cancellation, and the caller's dispatcher" "RateLimitExceeded, then own" "$(curl -s "$url/cancel")"
  expect "a suspending client and its provider's 429" "[TooManyRequests, RateLimitExceeded]" "$(curl -s "$url/pause")"
  stop
  rm -f "$kotlin"/BOOT-INF/lib/{*tomcat*,*webmvc*,spring-boot-servlet*}
done

rm "$kotlin"/BOOT-INF/lib/kotlinx-coroutines-reactor*
expect "a missing library" "needs org.jetbrains.kotlinx:kotlinx-coroutines-reactor" \
  "$(timeout 60 java -XX:TieredStopAtLevel=1 -cp "$kotlin/BOOT-INF/classes:$kotlin/BOOT-INF/lib/*" example.KotlinApplicationKt \
    "${options[@]}" --spring.main.web-application-type=none 2>&1)"
