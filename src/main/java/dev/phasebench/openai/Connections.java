package dev.phasebench.openai;

import java.net.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import okhttp3.ConnectionPool;
import okhttp3.ConnectionSpec;
import okhttp3.OkHttpClient;
import okhttp3.Protocol;

/** The HTTP client behind every request to a server. */
final class Connections {
    /** Under the 5 s after which vLLM closes an idle connection, so that we never send on one that is closing. */
    private static final int KEEP_ALIVE_S = 3;

    /**
     * No limit on streams, no silent resending, and no proxy, which would be measured with the server. The load decides
     * when a server is hung. Any timeout on a socket would also make each later read three system calls instead of one.
     */
    private static final OkHttpClient PLAIN = new OkHttpClient.Builder()
            .proxy(Proxy.NO_PROXY)
            .connectionSpecs(List.of(ConnectionSpec.CLEARTEXT))
            // HTTP/2 would put all streams on one connection, behind one reader.
            .protocols(List.of(Protocol.HTTP_1_1))
            .connectionPool(new ConnectionPool(Integer.MAX_VALUE, KEEP_ALIVE_S, TimeUnit.SECONDS))
            .eventListenerFactory(Departure::of)
            .retryOnConnectionFailure(false)
            .fastFallback(false)
            .followRedirects(false)
            .connectTimeout(Duration.ZERO)
            .readTimeout(Duration.ZERO)
            .writeTimeout(Duration.ZERO)
            .build();

    private Connections() {}

    /** TLS is set up only for a server that needs it, as that takes a good part of a second. */
    static OkHttpClient to(Address address) {
        if (!address.api().isHttps()) {
            return PLAIN;
        }
        OkHttpClient.Builder secure = PLAIN.newBuilder().connectionSpecs(List.of(ConnectionSpec.MODERN_TLS));
        address.tls().accept(secure);
        return secure.build();
    }
}
