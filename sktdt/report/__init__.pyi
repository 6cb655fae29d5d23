from ._detection import detection_report as detection_report
from ._markdown import timeline_markdown as timeline_markdown
from ._report import Report as Report
from ._tracking import tracking_report as tracking_report
