"""What the small load generators print for ten seconds of looping connections."""


def wrk(path, per_s, users=50):
    return (
        f"Running 10s test @ http://shop:8080{path}\n  2 threads and {users} connections\n"
        "  Thread Stats   Avg      Stdev     Max   +/- Stdev\n"
        f"    Latency   {1000 * users / per_s:.2f}ms    1.00ms   9.00s   70.00%\n"
        f"  {10 * per_s} requests in 10.00s, 1.00MB read\nRequests/sec: {per_s:.2f}\n"
    )


def hey(per_s, command="", connections=50):
    summary = f"Summary:\n Total: 10.0000 secs\n Average: {connections / per_s:.4f} secs\n Requests/sec: {per_s}.0000\n"
    return f"{command}\n{summary} [200] {10 * per_s} responses\n"
