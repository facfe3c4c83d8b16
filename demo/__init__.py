"""A live stack to try Loadbook on: MySQL, an order service on HikariCP, Prometheus and a k6 script."""
