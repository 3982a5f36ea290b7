from dataclasses import dataclass

import numpy as np
import pytest

DISCOUNT = 0.9


@dataclass
class World:
    """A random MDP with three rows a state, solved by plain value iteration."""

    rewards: dict
    transitions: np.ndarray
    states: np.ndarray
    rng: np.random.Generator
    discount: float = DISCOUNT

    def worth(self, reward):
        values = np.zeros(self.transitions.shape[1])
        for _ in range(300):
            worth = (reward + DISCOUNT * self.transitions @ values).reshape(-1, 3)
            values = worth.max(axis=1)
        return worth

    def mix(self, weights):
        return sum(weight * self.rewards[name] for name, weight in weights.items())

    def observe(self, reward, count=600, noise=0.0):
        states = self.rng.integers(self.transitions.shape[1], size=count)
        best = self.worth(reward).argmax(axis=1)[states]
        return 3 * states + np.where(self.rng.random(count) < noise, self.rng.integers(3, size=count), best)

    def given(self, decisions, rewards=None):
        return rewards or self.rewards, self.transitions, self.states, decisions, DISCOUNT


@pytest.fixture
def world():
    rng, size = np.random.default_rng(0), 200
    lands = np.eye(size)[rng.integers(size, size=(2, 3 * size))]
    costs = rng.exponential(size=(3, 3 * size))
    rewards = -costs / np.sqrt(np.mean(costs**2, axis=1, keepdims=True))
    named = dict(zip(("time", "cost", "risk"), rewards, strict=True))
    return World(named, 0.75 * lands[0] + 0.25 * lands[1], np.arange(3 * size) // 3, rng)
