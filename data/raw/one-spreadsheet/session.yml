# The figures in runs.csv were measured and published by Kimgyuilli, who load-tested
# PeekCart (github.com/Kimgyuilli/PeekCart; post-mortem "PeekCart 학습 기록 36").
format: 1
title: PeekCart at 170 orders/s, from Kimgyuilli's published figures

load: {rate: 170, duration: 60s}
pool: {size: 10, acquisitions_per_order: 2.1}
disk: {usable: 957.4MiB}

tables:
  - file: runs.csv
    columns:
      disk_before_bytes: {column: disk_before_mib, unit: MiB}
