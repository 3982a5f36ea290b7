from .evaluate import evaluate_policy as evaluate_policy
from .evaluate import feature_expectations as feature_expectations
from .evaluate import trajectory_features as trajectory_features
from .solve import Solution as Solution
from .solve import solve_mdp as solve_mdp
