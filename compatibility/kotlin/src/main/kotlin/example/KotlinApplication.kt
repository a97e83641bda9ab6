package example

import io.limiter.Charge
import io.limiter.Decision
import io.limiter.RateLimited
import io.limiter.RateLimiter
import java.util.concurrent.Executors
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.asCoroutineDispatcher
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.collect
import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.flowOf
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import kotlinx.coroutines.withTimeout
import org.springframework.beans.factory.ObjectProvider
import org.springframework.boot.autoconfigure.SpringBootApplication
import org.springframework.boot.runApplication
import org.springframework.context.annotation.Bean
import org.springframework.context.annotation.Lazy
import org.springframework.core.env.Environment
import org.springframework.http.ResponseEntity
import org.springframework.stereotype.Service
import org.springframework.web.bind.annotation.GetMapping
import org.springframework.web.bind.annotation.RequestParam
import org.springframework.web.bind.annotation.RestController
import org.springframework.web.reactive.function.client.WebClient
import org.springframework.web.reactive.function.client.support.WebClientAdapter
import org.springframework.web.service.annotation.GetExchange
import org.springframework.web.service.invoker.HttpServiceProxyFactory

@SpringBootApplication
class KotlinApplication {
    @Bean
    @Lazy
    fun provider(environment: Environment): Provider {
        val client = WebClient.create("http://127.0.0.1:" + environment.getProperty("local.server.port"))
        return HttpServiceProxyFactory.builderFor(WebClientAdapter.create(client)).build().createClient(Provider::class.java)
    }
}

fun main(args: Array<String>) {
    runApplication<KotlinApplication>(*args)
}

data class Reply(val tokens: Int?)

@RestController
class Handlers {
    @GetMapping("/suspend")
    @RateLimited(key = "#clientIp", max = 5, window = "1h")
    suspend fun suspending(): String {
        delay(1)
        return "hello"
    }

    @GetMapping("/unit")
    @RateLimited(key = "#clientIp", max = 5, window = "1h")
    suspend fun unit() = delay(1)

    @GetMapping("/flow")
    @RateLimited(key = "#clientIp", max = 5, window = "1h")
    fun stream(): Flow<Int> = flowOf(1, 2)

    @GetMapping("/suspend-flow")
    @RateLimited(key = "#clientIp", max = 5, window = "1h")
    suspend fun suspendingStream(): Flow<Int> = flowOf(1, 2)

    @GetMapping("/busy")
    fun busy(): ResponseEntity<String> = ResponseEntity.status(429).header("Retry-After", "600").build()

    @GetMapping("/login")
    @RateLimited(key = "#user", max = 2, window = "1h", charge = Charge.ON_FAILURE)
    suspend fun login(user: String, password: String): ResponseEntity<String> {
        delay(1)
        return ResponseEntity.status(if (password == "right") 200 else 401).build()
    }
}

interface Provider {
    @GetExchange("/busy")
    @RateLimited(key = "#account", max = 100, window = "1h")
    suspend fun ask(@RequestParam account: String): String
}

@Service
class Model {
    @RateLimited(key = "#id", max = 1, window = "1h", fallback = "wait")
    suspend fun text(id: Int): String = "text$id"

    @RateLimited(max = 1, window = "1h", fallback = "zero")
    suspend fun number(): Int = 7

    @RateLimited(max = 1, window = "1h", fallback = "ignore")
    suspend fun nothing() = delay(1)

    @RateLimited(max = 1, window = "1h", fallback = "noWords")
    fun words(): Flow<String> = flowOf("word")

    @RateLimited(max = 1, window = "1h", fallback = "noWords")
    suspend fun laterWords(): Flow<String> = flowOf("later")

    @RateLimited(max = 2, window = "1h", charge = Charge.ON_SUCCESS, failureIf = "#result == null")
    suspend fun buy(item: String?): String? {
        delay(1)
        check(item != "broken")
        return item
    }

    @RateLimited(max = 1, window = "1h", charge = Charge.ON_SUCCESS)
    fun download(breaks: Boolean): Flow<Int> = flow {
        emit(1)
        check(!breaks)
    }

    @RateLimited(name = "tokens", max = 1000, window = "1h", cost = "100", actualCost = "#result.tokens")
    suspend fun ask(): Reply = Reply(30)

    @RateLimited(name = "tokens", cost = "100", actualCost = "#result.tokens")
    fun chat(): Flow<Reply> = flowOf(Reply(null), Reply(200), Reply(null))

    @RateLimited(max = 1, strategy = "concurrency")
    suspend fun run(work: suspend () -> String): String = work()

    private suspend fun wait(id: Int, refusal: Decision): String {
        delay(1)
        return "wait$id:${refusal.max()}"
    }

    private fun zero(): Int = 0

    private fun ignore() {}

    private fun noWords(): Flow<String> = flowOf("none")
}

/** Calls the model as other Kotlin code would, and tells what came back. */
@RestController
class Callers(private val model: Model, private val limiter: RateLimiter, private val provider: ObjectProvider<Provider>) {
    private val own = Executors.newSingleThreadExecutor { Thread(it, "own").apply { isDaemon = true } }
        .asCoroutineDispatcher()

    @GetMapping("/fallbacks")
    suspend fun fallbacks(): String = List(2) {
        model.nothing()
        listOf(model.text(1), model.number(), model.words().toList(), model.laterWords().toList())
    }.toString()

    @GetMapping("/outcomes")
    suspend fun outcomes(): String {
        val purchases = listOf("broken", null, "a", "broken", "b", "c").map { outcome { model.buy(it) } }
        val downloads = listOf(true, false, false).map { outcome { model.download(it).toList() } }
        return "$purchases $downloads"
    }

    @GetMapping("/costs")
    suspend fun costs(): String {
        model.ask()
        model.chat().collect()
        return withContext(own) { "left: ${limiter.peek("tokens", "").remaining()}" }
    }

    @GetMapping("/pause")
    suspend fun pause(): String = List(2) { outcome { provider.getObject().ask("ann") } }.toString()

    @GetMapping("/cancel")
    suspend fun cancel(): String = coroutineScope {
        val started = CompletableDeferred<Unit>()
        val first = launch {
            model.run {
                started.complete(Unit)
                awaitCancellation()
            }
        }
        started.await()
        val during = outcome { model.run { "ran" } }
        first.cancelAndJoin()
        withTimeout(5000) { while (outcome { model.run { "ran" } } != "ran") delay(10) }
        "$during, then " + withContext(own) { model.run { Thread.currentThread().name } }
    }

    private suspend fun outcome(call: suspend () -> Any?): String =
        runCatching { call().toString() }.getOrElse { it.javaClass.simpleName.removeSuffix("Exception") }
}
