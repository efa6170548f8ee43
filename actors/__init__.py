"""Ray actors and their pools: rollout engines, verifiers and the learner group."""
