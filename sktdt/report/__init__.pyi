from ._detection import detection_report as detection_report
from ._report import Report as Report
from ._tracking import tracking_report as tracking_report
