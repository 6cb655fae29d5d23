from ._dates import parse_dates as parse_dates
