from .advice.dispatcher import Dispatcher as Dispatcher
from .advice.model import load_model as load_model
from .experiments.demo import demo as demo
from .experiments.reproduce import reproduce as reproduce
from .irl import explain_decisions as explain_decisions
from .irl import fit_rank_irl as fit_rank_irl
from .mdp import solve_mdp as solve_mdp
from .pipeline.drivers import drivers as drivers
from .pipeline.evaluate import evaluate as evaluate
from .pipeline.explain import explain as explain
from .pipeline.export import export as export
from .pipeline.forget import forget as forget
from .pipeline.inspect import inspect_logs as inspect_logs
from .pipeline.match import match as match
from .pipeline.metrics import write_metrics as write_metrics
from .pipeline.nightly import nightly as nightly
from .pipeline.pilot import pilot as pilot
from .pipeline.report import write_report as write_report
from .pipeline.roads import prepare_roads as prepare_roads
from .pipeline.route import route as route
from .pipeline.status import status as status
from .pipeline.train import train as train
from .pipeline.versions import list_versions as list_versions
from .pipeline.versions import rollback as rollback

__version__: str
