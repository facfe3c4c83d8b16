import com.zaxxer.hikari.metrics.IMetricsTracker;
import com.zaxxer.hikari.metrics.PoolStats;
import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.TreeMap;

/** What HikariCP reports, added up unchanged and served under Micrometer's names. */
final class Metrics implements IMetricsTracker {
  volatile double outboxPending = Double.NaN;

  private final Map<String, Long> failures = new TreeMap<>();
  private String poolLabel;
  private int poolSize;
  private PoolStats stats;
  private long acquisitions;
  private long acquireNanos;
  private long holds;
  private long heldMillis;
  private long timeouts;

  synchronized Metrics tracking(String poolName, int size, PoolStats poolStats) {
    poolLabel = "{pool=\"" + poolName + "\"}";
    poolSize = size;
    stats = poolStats;
    return this;
  }

  @Override
  public synchronized void recordConnectionAcquiredNanos(long nanos) {
    acquisitions++;
    acquireNanos += nanos;
  }

  @Override
  public synchronized void recordConnectionUsageMillis(long millis) {
    holds++;
    heldMillis += millis;
  }

  @Override
  public synchronized void recordConnectionTimeout() {
    timeouts++;
  }

  synchronized void countFailure(String reason) {
    failures.merge(reason, 1L, Long::sum);
  }

  synchronized String scrape() {
    var text = new StringBuilder();
    timer(text, "hikaricp_connections_acquire_seconds", acquisitions, acquireNanos / 1e9);
    timer(text, "hikaricp_connections_usage_seconds", holds, heldMillis / 1e3);
    single(text, "hikaricp_connections_timeout_total", "counter", poolLabel, timeouts);
    single(text, "hikaricp_connections_max", "gauge", poolLabel, poolSize);
    single(text, "hikaricp_connections_active", "gauge", poolLabel, stats.getActiveConnections());
    single(text, "hikaricp_connections_pending", "gauge", poolLabel, stats.getPendingThreads());
    single(text, "outbox_pending", "gauge", "", outboxPending);
    single(text, "process_start_time_seconds", "gauge", "", ManagementFactory.getRuntimeMXBean().getStartTime() / 1e3);
    text.append("# TYPE order_failures_total counter\n");
    failures.forEach((reason, count) -> text.append("order_failures_total{reason=\"" + reason + "\"} " + count + "\n"));
    return text.toString();
  }

  private void timer(StringBuilder text, String name, long count, double seconds) {
    text.append("# TYPE " + name + " summary\n");
    text.append(name + "_count" + poolLabel + " " + count + "\n");
    text.append(name + "_sum" + poolLabel + " " + seconds + "\n");
  }

  private static void single(StringBuilder text, String name, String type, String labels, double value) {
    text.append("# TYPE " + name + " " + type + "\n");
    text.append(name + labels + " " + value + "\n");
  }
}
