"""A session as notebooks use it: frames, chapters that display well, charts and what-ifs."""

from analysis.workbook.book import Workbook
from analysis.workbook.chapter import ChapterView
from analysis.workbook.opening import open_session

__all__ = ["ChapterView", "Workbook", "open_session"]
