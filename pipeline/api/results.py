"""What the methods of `Pipeline` return. A result's attributes are the keys that `--json` prints.

Each is defined by the feature that makes it.
"""

from dataclasses import dataclass

from pipeline.erasure.drop import Dropped as Dropped
from pipeline.erasure.forget import Forgotten as Forgotten
from pipeline.erasure.prune import Pruned as Pruned
from pipeline.exports.records import Exported as Exported
from pipeline.extraction.attempts import Spend as Spend
from pipeline.extraction.job.loading import Started as Started
from pipeline.groups.settings import Grouped as Grouped
from pipeline.groups.top import Top as Top
from pipeline.measure.comparison import Comparison as Comparison
from pipeline.measure.evaluation import Evaluation as Evaluation
from pipeline.measure.preview import Preview as Preview
from pipeline.measure.probe import Probe as Probe
from pipeline.measure.report.page import Report as Report
from pipeline.measure.status import Status as Status
from pipeline.review.choosing import ReviewSheet as ReviewSheet
from pipeline.review.resolving import Resolution as Resolution
from pipeline.review.resolving import Resolved as Resolved
from pipeline.review.resolving import ResolvedSheet as ResolvedSheet
from pipeline.review.resolving import Undone as Undone
from pipeline.rework.revalidate import Revalidated as Revalidated
from pipeline.store.job_settings import ServedModelChange as ServedModelChange
from pipeline.store.queue.effects import Settled as Settled
from pipeline.store.reads import FailureGroup as FailureGroup
from pipeline.store.reads import Item as Item
from pipeline.store.reads import Lineage as Lineage
from pipeline.store.reads import TaskLineage as TaskLineage
from pipeline.worker.summary import Estimate as Estimate
from pipeline.worker.summary import Progress as Progress
from pipeline.worker.summary import Summary as Summary


@dataclass(frozen=True)
class Migrated:
    database: str
    format: str
