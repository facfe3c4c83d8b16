import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.sql.SQLTransientConnectionException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** The shop over HTTP. Its settings are the -D properties read in main. */
public final class OrderService {
  private final Metrics metrics;
  private final Pool pool;
  private final Shop shop;
  private HttpServer metricsServer;

  private OrderService(int mysqlPort, int poolSize) {
    metrics = new Metrics();
    pool = new Pool(mysqlPort, poolSize, metrics);
    shop = new Shop(pool);
  }

  public static void main(String[] args) throws Exception {
    var service = new OrderService(Integer.getInteger("mysqlPort"), Integer.getInteger("poolSize"));
    if (Boolean.getBoolean("warm")) {
      service.shop.loadPrices();
    }
    Executors.newSingleThreadScheduledExecutor()
        .scheduleWithFixedDelay(service::relay, 0, 250, TimeUnit.MILLISECONDS);
    service.serveMetrics(Integer.getInteger("metricsPort"));
    service.serveOrders(Integer.getInteger("port"));
  }

  private void serveMetrics(int port) throws IOException {
    metricsServer = listen(port);
    metricsServer.createContext("/actuator/prometheus", call -> reply(call, 200, metrics.scrape()));
    metricsServer.start();
  }

  private void serveOrders(int port) throws IOException {
    HttpServer server = listen(port);
    server.setExecutor(Executors.newCachedThreadPool());
    server.createContext("/orders", this::order);
    // These two are for the live tests: a second opinion on hold time, and a way to lose the scrape.
    server.createContext("/admin/held", call -> reply(call, 200, pool.heldAsJson()));
    server.createContext("/admin/close-metrics", call -> {
      metricsServer.stop(0);
      reply(call, 200, "closed");
    });
    server.start();
  }

  private void order(HttpExchange call) throws IOException {
    String body = new String(call.getRequestBody().readAllBytes(), StandardCharsets.UTF_8);
    List<Integer> basket =
        Arrays.stream(body.split("\\D+")).filter(id -> !id.isEmpty()).map(Integer::valueOf).toList();
    long order;
    try {
      if (!shop.inStock(basket)) {
        refuse(call, 409, "out_of_stock");
        return;
      }
      order = shop.place(basket);
    } catch (SQLTransientConnectionException timedOut) {
      refuse(call, 503, "no_connection");
      return;
    } catch (Exception failed) {
      refuse(call, 500, "database_error");
      return;
    }
    reply(call, 201, "{\"id\":" + order + "}");
  }

  private void relay() {
    try {
      metrics.outboxPending = shop.relay();
    } catch (Exception failed) {
      metrics.outboxPending = Double.NaN; // unknown until the next poll succeeds
    }
  }

  private void refuse(HttpExchange call, int status, String reason) throws IOException {
    metrics.countFailure(reason);
    reply(call, status, "{\"error\":\"" + reason + "\"}");
  }

  private static HttpServer listen(int port) throws IOException {
    return HttpServer.create(new InetSocketAddress("127.0.0.1", port), 1024);
  }

  private static void reply(HttpExchange call, int status, String body) throws IOException {
    byte[] bytes = body.getBytes(StandardCharsets.UTF_8);
    call.getResponseHeaders().set("Content-Type", body.startsWith("{") ? "application/json" : "text/plain");
    call.sendResponseHeaders(status, bytes.length);
    try (var out = call.getResponseBody()) {
      out.write(bytes);
    }
  }
}
