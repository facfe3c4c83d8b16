format: 1
title: Demo order service at 120 orders/s

load:
  rate: 120
  duration: 15s
  accepted: orders_accepted
  latency: order_create_ms

capture:
  settle: 3s
