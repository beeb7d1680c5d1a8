package dev.phasebench.hub;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import okhttp3.Credentials;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HubClientTest {
    @RegisterExtension
    final FakeHub hub = new FakeHub();

    @TempDir
    Path home;

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        X=                                   | /h/.cache/huggingface/hub
        XDG_CACHE_HOME=/x                    | /x/huggingface/hub
        XDG_CACHE_HOME=/x HF_HOME=~/hf       | /h/hf/hub
        HF_HOME=/a HF_HUB_CACHE=${HF_HOME}/b | /a/b
        """)
    void theCacheIsWhereTheOfficialClientHasIt(String variables, String cache) {
        assertThat(settings("HOME=/h " + variables).cache()).hasToString(cache);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        HTTPS_PROXY=up:1 https_proxy=http://low:2    | HTTP @ low/<unresolved>:2
        ALL_PROXY=socks5://all:3 HTTP_PROXY=plain:1  | SOCKS @ all/<unresolved>:3
        HTTPS_PROXY=p:1 NO_PROXY=x,.example.invalid  | DIRECT
        HTTPS_PROXY=p:1 no_proxy=ample.invalid       | HTTP @ p/<unresolved>:1
        """)
    void theProxyVariablesAreReadAsPythonReadsThem(String variables, String proxy) {
        assertThat(new Proxies(settings(variables)).select(URI.create("https://hub.example.invalid/")))
                .singleElement()
                .hasToString(proxy);
    }

    @Test
    void aRequestGoesThroughTheProxyWithItsCredentials() throws HubException {
        var client = new HubClient(settings("HF_ENDPOINT=http://hub.invalid HF_HOME=" + home + " http_proxy="
                + hub.url().replace("//", "//u:p@")));
        client.get(client.url("api/whoami-v2"));
        assertThat(hub.calls)
                .singleElement()
                .extracting(call -> call.header("Host"), call -> call.header("Proxy-Authorization"))
                .containsExactly("hub.invalid", Credentials.basic("u", "p"));
    }

    @Test
    void aCaBundleMakesItsServersTrusted() throws Exception {
        Path keys = home.resolve("keys.p12");
        new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/keytool",
                        "-genkeypair",
                        "-alias",
                        "a",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=test",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-keystore",
                        keys.toString(),
                        "-storepass",
                        "changeit")
                .start()
                .waitFor();
        var store = KeyStore.getInstance(keys.toFile(), "changeit".toCharArray());
        Path bundle = Files.writeString(
                home.resolve("ca.pem"),
                "# a comment\r\n-----BEGIN CERTIFICATE-----\r\n"
                        + Base64.getMimeEncoder()
                                .encodeToString(store.getCertificate("a").getEncoded())
                        + "\r\n-----END CERTIFICATE-----\r\n");
        var managers = KeyManagerFactory.getInstance("PKIX");
        managers.init(store, "changeit".toCharArray());
        var context = SSLContext.getInstance("TLS");
        context.init(managers.getKeyManagers(), null, null);
        var server = HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setHttpsConfigurator(new HttpsConfigurator(context));
        server.createContext("/", exchange -> {
            try (exchange) {
                new Call(exchange, null).json(200, "hello");
            }
        });
        server.start();
        try {
            String endpoint = "HF_HOME=" + home + " HF_ENDPOINT=https://127.0.0.1:"
                    + server.getAddress().getPort();
            var trusting = new HubClient(settings(endpoint + " SSL_CERT_FILE=" + bundle));
            assertThat(trusting.get(trusting.url("x")).asString()).isEqualTo("hello");
            assertThatThrownBy(() -> new HubClient(settings(endpoint)).get(trusting.url("x")))
                    .hasMessageContaining("SSL_CERT_FILE");
        } finally {
            server.stop(0);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        "api";r=0;t=55 | 9 | slow down                                                   | 56
        "api";r=7;t=55 | 9 | slow down                                                   | 10
        ''             | '' | rate limit for repository commits. Retry in about 1 hour   | 3600
        """)
    void aRateLimitSaysHowLongToWait(String limit, String retryAfter, String message, long seconds) {
        hub.fault(
                ".*",
                1,
                call -> call.with("RateLimit", limit)
                        .with("Retry-After", retryAfter)
                        .refuse(429, "", message));
        var client = new HubClient(new HubSettings(hub.environment(home)));
        assertThat(catchThrowableOfType(HubException.class, () -> client.get(client.url("x")))
                        .retryAfter())
                .hasSeconds(seconds);
    }

    private static HubSettings settings(String variables) {
        return new HubSettings(Stream.of(variables.split(" +"))
                .map(variable -> variable.split("=", 2))
                .collect(toMap(pair -> pair[0], pair -> pair[1])));
    }
}
