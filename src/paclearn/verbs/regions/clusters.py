"""Finding groups of rows."""

from paclearn.holdout.task import no_targets
from paclearn.model.model import Model
from paclearn.options import verb
from paclearn.pipeline.batch import certified_model
from paclearn.pipeline.calibration import CalibrateAndRemark, calibrated_task, chosen_columns
from paclearn.pipeline.region_losses import Near
from paclearn.pipeline.roles import input_columns, read_rows
from paclearn.verbs.regions.kmeans import KMeansLearner
from paclearn.verbs.regions.options import ClustersOptions

_DEFAULT_COVERAGE = 0.9


@verb(ClustersOptions)
def clusters(request: ClustersOptions) -> Model:
    """Find groups of rows or texts, and certify the share of new rows near their centre.

    Examples
    --------
    >>> import paclearn
    >>> model = paclearn.clusters("example:breast-cancer", ignore="diagnosis")
    >>> sorted(set(model.predict("example:breast-cancer").tolist()))
    [1, 2]
    """
    table = read_rows(request)
    texts = chosen_columns(table, request, "text")
    task = calibrated_task(
        "clusters",
        request,
        table,
        texts or input_columns(table, request),
        KMeansLearner(request.k, request.scale, texts),
        CalibrateAndRemark.at(Near(), request.coverage, _DEFAULT_COVERAGE),
        targets=no_targets,
    )
    return certified_model("clusters", task, table, request)
