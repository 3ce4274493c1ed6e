from .api import (
    draw_episodes as draw_episodes,
    embed as embed,
    evaluate as evaluate,
    load_dataset as load_dataset,
    load_encoder as load_encoder,
    run as run,
)
from .classifier.frozen import FrozenClassifier as FrozenClassifier, load_classifier as load_classifier
from .data.pool import Inputs as Inputs, Pool as Pool
from .encoding.encoder import Encoded as Encoded, Encoder as Encoder
from .errors import FsqsError as FsqsError, UnavailableError as UnavailableError
from .estimator import FewShotClassifier as FewShotClassifier
from .exchange import export_episodes as export_episodes, import_predictions as import_predictions
from .heads.framework.base import EpisodeHead as EpisodeHead, Head as Head
from .heads.framework.catalogue import Traits as Traits
from .heads.framework.conformance import HeadCheckError as HeadCheckError, check_head as check_head
from .heads.framework.registry import head as head
from .heads.framework.task import Task as Task
from .heads.gradient import GradientHead as GradientHead
from .labelling.auditing import Audit as Audit, audit as audit
from .labelling.intervals import Estimate as Estimate
from .labelling.labeller import Labelling as Labelling, label as label
from .labelling.suggestion import Suggestion as Suggestion, suggest as suggest
from .labelling.validation import Validation as Validation, validate as validate
from .report.results import Results as Results
from .system.hardware import Hardware as Hardware
from .tracks import DataRequest as DataRequest, Flag as Flag, Track as Track
from .tuning import tune as tune
from .version import __version__ as __version__
