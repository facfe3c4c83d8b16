"""Raw samples: converted once to Parquet, and queried from there.

Importing this loads no data library, and neither does opening a file that is already converted.
"""

from analysis.store.raw.cache import convert_together, is_extract, merged_summary, open_raw, runs_in, summarise_file
from analysis.store.raw.lazy import Samples
from analysis.store.raw.record import RawSamples
from analysis.store.raw.summary import statistic

__all__ = [
    "RawSamples",
    "Samples",
    "convert_together",
    "is_extract",
    "merged_summary",
    "open_raw",
    "runs_in",
    "statistic",
    "summarise_file",
]
