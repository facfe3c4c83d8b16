import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;

/**
 * Takes orders. Its delays are sleeps inside the transaction, so the pool is the bottleneck and not the CPUs.
 * A price cache that starts empty gives it a warm-up, and an outbox gives it a backlog.
 */
final class Shop {
  private static final double GATEWAY_MS = 56;
  private static final double CACHE_MISS_S = 0.12;
  private static final int RELAY_BATCH = 25;

  private final Pool pool;
  private final Map<Integer, Integer> prices = new ConcurrentHashMap<>();

  Shop(Pool pool) {
    this.pool = pool;
  }

  void loadPrices() throws Exception {
    pool.borrow(db -> {
      try (var query = db.createStatement(); var rows = query.executeQuery("SELECT id, price_cents FROM products")) {
        while (rows.next()) {
          prices.put(rows.getInt(1), rows.getInt(2));
        }
      }
      return null;
    });
  }

  boolean inStock(List<Integer> basket) throws Exception {
    String ids = basket.stream().map(String::valueOf).collect(Collectors.joining(","));
    return pool.borrow(db -> number(db, "SELECT MIN(stock) FROM products WHERE id IN (" + ids + ")")) > 0;
  }

  /** One transaction: the order, its items, a call to a pretend payment gateway, and an outbox row. */
  long place(List<Integer> basket) throws Exception {
    return pool.borrow(db -> {
      db.setAutoCommit(false);
      int totalCents = 0;
      for (int product : basket) {
        totalCents += price(db, product);
      }
      long order = insert(db, "INSERT INTO orders (total_cents) VALUES (" + totalCents + ")");
      String items = basket.stream()
          .map(product -> "(" + order + "," + product + "," + prices.get(product) + ")")
          .collect(Collectors.joining(","));
      insert(db, "INSERT INTO order_items (order_id, product_id, price_cents) VALUES " + items);
      Thread.sleep(Math.round(GATEWAY_MS * ThreadLocalRandom.current().nextDouble(0.7, 1.3)));
      insert(db, "INSERT INTO outbox (order_id, payload) VALUES (" + order + ", '" + receipt() + "')");
      db.commit();
      db.setAutoCommit(true);
      return order;
    });
  }

  /** Marks a batch of outbox rows as sent, and says how many are left. */
  long relay() throws Exception {
    return pool.borrow(db -> {
      // Naming the rows keeps the update from waiting on orders that have not committed yet.
      var ids = new StringJoiner(",");
      try (var statement = db.createStatement()) {
        var rows = statement.executeQuery("SELECT id FROM outbox WHERE sent = 0 ORDER BY id LIMIT " + RELAY_BATCH);
        while (rows.next()) {
          ids.add(rows.getString(1));
        }
        if (ids.length() > 0) {
          statement.execute("UPDATE outbox SET sent = 1 WHERE id IN (" + ids + ")");
        }
      }
      return number(db, "SELECT COUNT(*) FROM outbox WHERE sent = 0");
    });
  }

  private int price(Connection db, int product) throws SQLException {
    if (!prices.containsKey(product)) {
      String slowQuery = "SELECT price_cents, SLEEP(" + CACHE_MISS_S + ") FROM products WHERE id = " + product;
      prices.put(product, (int) number(db, slowQuery));
    }
    return prices.get(product);
  }

  private static String receipt() {
    var random = ThreadLocalRandom.current();
    var text = new StringBuilder();
    random.ints(random.nextInt(1024, 2048), 'a', 'z' + 1).forEach(text::appendCodePoint);
    return "{\"receipt\":\"" + text + "\"}";
  }

  private static long number(Connection db, String sql) throws SQLException {
    try (var query = db.createStatement(); var rows = query.executeQuery(sql)) {
      rows.next();
      return rows.getLong(1);
    }
  }

  /** Gives the id of the first row inserted. */
  private static long insert(Connection db, String sql) throws SQLException {
    try (var statement = db.createStatement()) {
      statement.executeUpdate(sql, Statement.RETURN_GENERATED_KEYS);
      try (var keys = statement.getGeneratedKeys()) {
        keys.next();
        return keys.getLong(1);
      }
    }
  }
}
