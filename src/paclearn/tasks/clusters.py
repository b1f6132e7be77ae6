"""Finding groups of rows."""

from paclearn.learners.kmeans import KMeansLearner
from paclearn.losses.regions import Near
from paclearn.model.model import Model
from paclearn.protocols.batch import certified_model
from paclearn.protocols.task import no_targets
from paclearn.requests.base import verb
from paclearn.requests.clusters import Clusters
from paclearn.tasks.calibration import Aim, calibrated_task, chosen_columns
from paclearn.tasks.roles import input_columns, read_rows

_DEFAULT_COVERAGE = 0.9


@verb(Clusters)
def clusters(request: Clusters) -> Model:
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
        Aim.at(Near(), request.coverage, _DEFAULT_COVERAGE),
        targets=no_targets,
    )
    return certified_model("clusters", task, table, request)
